"""Checks a random program under one transformation, against NumPy and its differences."""

import importlib
import re

import numpy as np
import pytest

import graphlab as mx
from tests.programs.dialects import Graphlab, NumPy
from tests.programs.generator import Program, constant

LOW_THRESHOLDS = {
    "passes.simplify._SMALL_CONSTANT": 2,
    "passes.short_axes._MIN_SIZE": 2,
    "passes.short_axes._SMALLER": 2,
    "passes.histories._MIN_CARRY": 3,
    "passes.histories._MIN_HISTORY": 4,
    "passes.histories._SMALLER": 1,
    "passes.lookups._MIN_ROWS": 1,
    "passes.lookups._MIN_ROW_BYTES": 1,
    "passes.patches._MIN_SIZE": 2,
    "passes.patches._MIN_RUN": 1,
    "passes.recompute.MIN_BYTES": 16,
    "executor.program.MIN_BYTES": 16,
    "ops.control.writes.MAX_COPIED": 4,
    "ops.control.machine.MAX_COPIED": 4,
    "executor.small.merge.MIN_RUNS": 2,
    "executor.small.merge._MIN_CRAMPED_RUNS": 2,
    "executor.small.turns.MIN_RUNS": 2,
}
"""With these, small arrays get the optimisations that are meant for large ones."""

THREE_THREADS = {
    "blas.routines.threads_for": lambda tasks: min(max(tasks, 1), 3),
    "blas.direct._MIN_TASK_CYCLES": 50,
    "executor.native.recorder._MIN_TASK_COST": 200,
}


class IllConditioned(Exception):
    """The reference itself is in doubt, as it is next to a jump."""


class Case:
    def __init__(self, seed):
        self.program, rng = Program(seed), np.random.default_rng(seed)
        self.F = Graphlab(self.program.narrow)
        self.x, self.direction, self.other = (self.program.draw(rng) for _ in range(3))
        self.integers, self.other_integers = rng.integers(-50, 50, (2, 37), dtype="int32")

    def outputs(self, x, integers, F=None):
        return self.program(F or self.F, x, integers)

    def losses(self, x, integers, F=None):
        F = F or self.F
        terms = [y * F.array(constant(y.shape)) / y.size**0.5 for y in self.outputs(x, integers, F)]
        return F.np.stack([term.sum() for term in terms])

    def loss(self, x, integers, F=None):
        return self.losses(x, integers, F).sum()

    def along(self, grads):
        pairs = zip(grads, self.direction, strict=True)
        return sum(np.tensordot(np.asarray(grad), move, move.ndim) for grad, move in pairs)

    def expect(self, found, function, order=0, at=None):
        """Compare with a derivative along the direction. Two sizes of steps give its doubt."""
        x, integers = at or (self.x, self.integers)

        def reference(scale):
            F, step = NumPy("float64", 1e-3 * scale), (0, 1e-6, 1e-4)[order] * scale
            weights = [{0: 1}, {-1: -0.5, 1: 0.5}, {-1: 1, 0: -2, 1: 1}][order]

            def moved(k):
                return [a + k * step * b for a, b in zip(x, self.direction, strict=True)]

            terms = (weight * function(moved(k), integers, F) for k, weight in weights.items())
            return sum(terms) / step**order

        expected = reference(1)
        scale, error = 1 + np.abs(expected).max(), np.abs(found - expected).max()
        floor = 2e-4 if self.program.narrow == "float32" else (1e-10, 1e-7, 1e-5)[order]
        assert np.shape(found) == np.shape(expected)
        if error <= floor * scale:
            return
        doubt = 10 * max(np.abs(reference(other) - expected).max() for other in (0.3, 2))
        assert error <= doubt, f"off by {error:.3g} of {scale:.3g}, in doubt by {doubt:.3g}"
        if doubt > 1e-3 * scale:
            raise IllConditioned


def values(case):
    def flat(arrays):
        return np.concatenate([y.ravel() for y in arrays])

    found = mx.jit(case.outputs)(case.x, case.integers)
    models = case.outputs(case.x, case.integers, NumPy(case.program.narrow, 1e-3))
    assert [(y.shape, y.dtype) for y in found] == [(y.shape, y.dtype) for y in models]
    case.expect(flat(found), lambda *arguments: flat(case.outputs(*arguments)))


def reverse(case):
    function = mx.value_and_grad(case.loss)
    function(case.other, case.other_integers)  # it leaves its values in the arena
    value, grads = function(case.x, case.integers)
    case.expect(value, case.loss)
    case.expect(case.along(grads), case.loss, 1)


def forward(case):
    value, tangent = mx.jvp(lambda x: case.losses(x, case.integers), (case.x,), (case.direction,))
    case.expect(value, case.losses)
    case.expect(tangent, case.losses, 1)


def second_order(case):
    case.expect(case.along(mx.hvp(case.loss)(case.x, case.direction, case.integers)), case.loss, 2)


def jacobian(case):
    case.expect(case.along(mx.jacrev(case.losses)(case.x, case.integers)), case.losses, 1)


def mapped(case):
    """The second item has other integers, another last array, or both."""
    axes = [(0, 0), (0, None), (None, 0)][case.program.seed % 3]
    pairs = (case.x[2], case.other[2]), (case.integers, case.other_integers)
    stacks = [
        pair[0] if axis is None else np.stack(pair) for pair, axis in zip(pairs, axes, strict=True)
    ]
    function = mx.vmap(mx.value_and_grad(case.loss), ([None, None, axes[0]], axes[1]))
    found, grads = function([*case.x[:2], stacks[0]], stacks[1])
    last, integers = (pair[axis is not None] for pair, axis in zip(pairs, axes, strict=True))
    for item, at in enumerate([None, ([*case.x[:2], last], integers)]):
        case.expect(found[item], case.loss, at=at)
        case.expect(case.along(grads)[item], case.loss, 1, at)


def accumulated(case):
    """Twice into the same gradients, under autograd and in the least memory that is offered."""
    x, integers = list(map(case.F.array, case.x)), case.F.array(case.integers)
    for array in x:
        array.attach_grad("add")

    def twice(limit):
        function = mx.jit(case.loss, memory_limit=limit)
        for _ in range(2):
            with mx.autograd.record():
                loss = function(x, integers)
            loss.backward()

    try:
        twice(1)
    except mx.MXNetError as error:
        assert "memory_limit" in str(error)
        twice(int(re.findall(r"([\d,]+) bytes", str(error))[-1].replace(",", "")))
    case.expect(case.along([array.grad for array in x]) / 2, case.loss, 1)


CHECKS = (values, reverse, forward, reverse, accumulated, mapped, jacobian, values, second_order)


def check(seed, backend):
    rng = np.random.default_rng([seed, 1])
    patches = {**(LOW_THRESHOLDS if rng.random() < 0.6 else {})}
    patches |= THREE_THREADS if rng.random() < 0.15 else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_BACKEND", backend)
        for path, value in patches.items():
            module, _, name = path.rpartition(".")
            patch.setattr(importlib.import_module(f"graphlab.{module}"), name, value)
        CHECKS[rng.integers(len(CHECKS))](Case(seed))
