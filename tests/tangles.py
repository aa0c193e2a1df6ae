"""Random graphs of everything that the compiler treats specially, compiled against interpreted.

`python -m tests.tangles FIRST COUNT` checks a range of seeds, and prints those that fail.
"""

import sys

import numpy as np
import pytest

import graphlab as mx
from graphlab.executor.small import merge
from graphlab.passes import patches, residuals
from tests.graphs import nd
from tests.plan_checker import check_plan

S = mx.sym
SIZES = (1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33)


class Tangle:
    """Grows a graph of 3-d values. A step maps (symbol, shape) to another such pair."""

    def __init__(self, seed):
        self.rng, self.values, self.depth = np.random.default_rng(seed), {}, 0
        self.pool = [self.variable(tuple(self.choice(SIZES) for _ in range(3)))]

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def variable(self, shape, value=None):
        name = f"v{len(self.values)}"
        self.values[name] = self.rng.uniform(-1, 1, shape) if value is None else value
        return S.var(name, shape=shape, dtype=self.values[name].dtype), shape

    def find(self, accept, shape):
        fitting = [item for item in self.pool if accept(item[1])]
        return self.choice(fitting) if fitting and self.rng.random() < 0.8 else self.variable(shape)

    def partner(self, shape):
        smaller = tuple(self.choice((size, size, 1)) for size in shape)
        return self.find(
            lambda s: all(a in (1, b) for a, b in zip(s, shape, strict=True)), smaller
        )[0]

    def grow(self, steps):
        for _ in range(steps):
            x, shape = self.pool[-min(self.rng.geometric(0.6), len(self.pool))]
            kinds = [self.unary, self.binary, self.view, self.reduce, self.copy, self.product] * 2
            kinds += [self.index, self.factorise, self.window] + [self.loop] * (self.depth < 2)
            grown = self.choice(kinds)(x, shape)
            self.pool.append(grown if np.prod(grown[1]) < 40_000 else self.unary(x, shape))

    def unary(self, x, shape):
        return self.choice([S.tanh, S.square, S.negative, lambda x: x * 0.75])(x), shape

    def binary(self, x, shape):
        return self.choice([S.broadcast_add, S.broadcast_mul])(x, self.partner(shape)), shape

    def view(self, x, shape):
        order, kind = self.rng.permutation(3).tolist(), self.rng.integers(4)
        permuted = tuple(shape[axis] for axis in order)
        if kind < 2:
            return (S.transpose(x, order) if kind else S.reshape(x, permuted)), permuted
        if kind == 2:
            wider = tuple(self.choice(SIZES) if size == 1 else size for size in shape)
            return S.broadcast_to(x, wider), wider
        starts = [self.choice((None, size // 2)) for size in shape]
        steps = [self.choice((1, 1, -1, 2, -3)) for _ in shape]
        sizes = (len(range(n)[a::by]) for n, a, by in zip(shape, starts, steps, strict=True))
        return S.slice(x, starts, (None,) * 3, steps), tuple(sizes)

    def reduce(self, x, shape):
        axes = self.choice([(0,), (1,), (2,), (0, 2), (1, 2), (0, 1, 2)])
        if len(axes) == 1 and self.rng.random() < 0.3:
            return S.softmax(x, axis=axes[0]), shape
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        return S.mean(x, axis=axes, keepdims=True), kept

    def copy(self, x, shape):
        axis = self.choice(range(3))
        if self.rng.random() < 0.3:
            return S.cumsum(x, axis=axis) / shape[axis], shape
        doubled = tuple(size * (1 + (i == axis)) for i, size in enumerate(shape))
        return S.concat(x, self.find(shape.__eq__, shape)[0], dim=axis), doubled

    def product(self, x, shape):
        b, m, k = shape
        if self.rng.random() < 0.3:
            square = self.find((b, m, m).__eq__, (b, m, m))[0]
            return S.linalg.gemm(x, x, square, transpose_b=True, alpha=1 / k, beta=0.5), (b, m, m)
        other, (*_, n) = self.find(lambda s: s[:2] == (b, k), (b, k, self.choice(SIZES)))
        return S.batch_dot(x, other) / k, (b, m, n)

    def index(self, x, shape):
        axis, count = self.choice(range(3)), self.choice(SIZES)
        indices = self.variable((count,), self.rng.integers(-40, 40, count))[0]
        taken = S.take(x, indices, axis=axis, mode=self.choice(["clip", "wrap"]))
        return taken, (*shape[:axis], count, *shape[axis + 1 :])

    def factorise(self, x, shape):
        b, m, n = shape
        eye = S.eye(m, dtype="float64").reshape((1, m, m))
        K = S.broadcast_add(S.linalg.syrk(S.tanh(x), alpha=1 / n), eye)
        L = S.linalg.potrf(K)
        return self.choice(
            [
                (S.linalg.trsm(L, x, transpose=self.choice((False, True))), shape),
                (S.linalg.sumlogdiag(L).reshape((b, 1, 1)) / m, (b, 1, 1)),
                (S.linalg.inverse(K), (b, m, m)),
                (S.linalg.slogdet(K)[1].reshape((b, 1, 1)) / m, (b, 1, 1)),
                (S.mean(S.log(S.linalg.syevd(K)[1]), axis=1).reshape((b, 1, 1)), (b, 1, 1)),
            ]
        )

    def window(self, x, shape):
        b, channels, width = shape
        size, stride, filters = self.choice((1, 2, 3)), self.choice((1, 2)), self.choice(SIZES)
        options = {"kernel": (size,), "stride": (stride,), "pad": (size // 2,)}
        places = (width + size // 2 * 2 - size) // stride + 1
        if self.rng.random() < 0.3:
            return S.Pooling(x, pool_type="avg", **options), (b, channels, places)
        weight = self.variable((filters, channels, size))[0] / channels
        return S.Convolution(x, weight, num_filter=filters, no_bias=True, **options), (
            b,
            filters,
            places,
        )

    def loop(self, x, shape):
        row = (1, *shape[1:])
        outer, results = self.pool, []

        def body(item, state):
            self.pool, self.depth = [*outer, (state + item.reshape(row), row)], self.depth + 1
            self.grow(self.rng.integers(3))
            y, y_shape = self.pool[-1]
            updated = S.tanh(S.broadcast_mul(state + 1, S.mean(y, keepdims=True)))
            self.pool, self.depth = outer, self.depth - 1
            results.append((shape[0] * y_shape[0], *y_shape[1:]))
            return y, updated

        stacked, last = S.contrib.foreach(body, x, self.find(row.__eq__, row)[0])
        return self.choice([(stacked.reshape(results[0]), results[0]), (last, row)])


def run(symbol, values, reqs, backend, squeeze=False):
    def bind(**options):
        grads = [nd(np.ones_like(value)) for value in values]
        return symbol.bind(mx.cpu(), list(map(nd, values)), grads, reqs, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_BACKEND", backend)
        executor = bind()
        if squeeze:
            try:
                executor = bind(memory_limit=executor.memory_plan.arena_bytes * 3 // 4)
            except mx.MXNetError as error:
                assert "memory_limit" in str(error)
    if executor.memory_plan.unshared_bytes < 2000:  # the checker follows every byte
        check_plan(executor)
    executor._wiring.frame.arena[...] = 0xFF
    outputs = executor.forward(is_train=True)
    heads = [np.cos(np.arange(out.size)).reshape(out.shape) for out in outputs]
    executor.backward(heads)
    executor.backward(heads)
    return [array.asnumpy() for array in (*outputs, *executor.grad_arrays)]


def check(seed):
    tangle = Tangle(seed)
    tangle.grow(tangle.choice((1, 1, 2, 2, 2, 3, 3, 4, 8)))
    symbol = S.Group([tangle.pool[-1][0], *[tangle.choice(tangle.pool)[0]] * (seed % 2)])
    values = [tangle.values[name] for name in symbol.list_arguments()]
    reqs = [tangle.choice(["write", "add", "null"]) if v.dtype == float else "null" for v in values]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "MIN_RUNS", merge.MIN_RUNS if seed % 64 else 1)
        if seed % 4 < 2:
            patch.setattr(residuals, "_MIN_FLOPS", 1)
            patch.setattr(residuals, "_MIN_FLOPS_EACH", 1)
        if seed % 3 == 1:
            patch.setattr(patches, "_MIN_SIZE", 2)
            patch.setattr(patches, "_MIN_RUN", 1)
        compare(symbol, values, reqs, squeeze=seed % 16 == 1)


def one_of_each():
    """The arguments of `compare` for a graph that needs every kind of kernel."""
    tangle = Tangle(0)
    small, images = tangle.variable((35, 3, 3))[0], tangle.variable((2, 16, 12, 12))[0]
    filters, rows = tangle.variable((16, 16, 3, 3))[0], tangle.variable((2,), np.array([4, 0]))[0]
    convolved = S.Convolution(images, filters, kernel=(3, 3), num_filter=16, no_bias=True)
    pooled = S.Pooling(convolved, kernel=(2, 2), stride=(2, 2))
    symbol = S.Group([S.cumsum(S.take(S.linalg.det(small), rows), axis=0), pooled])
    values = [tangle.values[name] for name in symbol.list_arguments()]
    return symbol, values, ["write" if value.dtype == float else "null" for value in values]


def compare(symbol, values, reqs, squeeze=False):
    reference = run(symbol, values, reqs, "interpreter")
    compiled = run(symbol, values, reqs, "native", squeeze)
    for got, want in zip(compiled, reference, strict=True):
        assert np.isfinite(want).all()
        assert abs(got - want).max() <= 1e-9 * max(1, abs(want).max())


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        try:
            check(seed)
        except Exception as error:
            print(seed, repr(error)[:300], flush=True)
