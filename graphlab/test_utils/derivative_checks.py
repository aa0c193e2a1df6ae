"""The promises of FGradient.

Each derivative is compared with a central difference along one random direction, which takes two
evaluations however large the input is. A wrong gradient agrees along it with probability 0.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphlab.ir.dtypes import is_inexact
from graphlab.ir.samples import Array, Domain
from graphlab.ndarray import autograd
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.pointwise.binary import multiply
from graphlab.symbol.create import Group, load_json, var
from graphlab.symbol.symbol import Symbol
from graphlab.test_utils.graph_checks import bound, symbolic
from graphlab.test_utils.trial import Trial, require


def check_gradient(trial: Trial) -> None:
    """Each output alone, so that rules also meet absent cotangents, and then all together."""
    if not trial.varied:
        return
    live = [i for i, out in enumerate(trial.outputs) if is_inexact(out.dtype)]
    for chosen in [[i] for i in live if len(live) > 1 and not trial.op.derivative.convention] + [
        live
    ]:
        with trial.promise("its gradient matches finite differences"):
            heads = [h if i in chosen else None for i, h in enumerate(trial.placed(trial.heads))]
            gradients = trial.differentiate(trial.placed(trial.inputs), heads)

            def terms(inputs: Sequence[Array], chosen: list[int] = chosen) -> Array:
                values = trial.differentiated(inputs)
                if trial.op.derivative.convention:
                    return products(values, [np.ones_like(value) for value in values])
                return products([values[i] for i in chosen], [trial.heads[i] for i in chosen])

            source = f" from {trial.labels[chosen[0]]}" if chosen is not live else ""
            for i, gradient in zip(trial.varied, gradients, strict=True):
                label = f"the gradient of {trial.names[i]!r}{source}"
                _compare_slope(trial, label, terms, trial.inputs, i, trial.domains[i], gradient)


def check_higher_orders(trial: Trial) -> None:
    """Differentiate a symbol twice, as a user would who knows no sizes and no dtypes yet."""
    if not trial.varied:
        return
    live = [i for i, out in enumerate(trial.outputs) if is_inexact(out.dtype)]
    wrt = [trial.names[i] for i in trial.varied]
    # A product with w seeds its other factor with conj(w).
    weights = {f"head{i}": np.asarray(trial.heads[i].conj()) for i in live}
    point = dict(zip(trial.names, trial.inputs, strict=True)) | weights
    with trial.promise("Symbol.gradient takes named sizes, and its result can be saved"):
        symbol = symbolic(trial)
        first = _saved(_weighted([symbol[i] for i in live], list(weights)).gradient(wrt))
        executor = bound(trial, first, point)
        trial.compare_gradients([out.asnumpy() for out in executor.forward(is_train=True)])
    if trial.op.derivative.is_first_order_only:
        _check_autograd(trial, live, [], [])
        return
    probes = [trial.random_like(gradient) for gradient in trial.gradients]
    factors = {f"probe{i}": np.asarray(probe.conj()) for i, probe in enumerate(probes)}

    def terms(arrays: Sequence[Array]) -> Array:
        given = dict(zip(point, trial.wrapped(arrays), strict=True))
        arguments = {name: given[name] for name in executor.arg_dict}
        executor.copy_params_from({}, {name: given[name] for name in executor.aux_dict})
        results = executor.forward(is_train=True, **arguments)  # which may change those states
        return products([result.asnumpy() for result in results], probes)

    with trial.promise("its second derivative matches finite differences"):
        second = _saved(_weighted(list(first), list(factors)).gradient([*wrt, *weights]))
        results: list[NDArray] = bound(trial, second, point | factors).forward(is_train=True)
        curvatures = [result.asnumpy() for result in results]
        positions = [*trial.varied, *range(len(trial.inputs), len(point))]
        labels = [*map(repr, wrt), *(f"the head gradient of {trial.labels[i]}" for i in live)]
        domains = [*trial.domains, *(Domain(weight.shape) for weight in weights.values())]
        for i, label, curvature in zip(positions, labels, curvatures, strict=True):
            label = f"the derivative of the gradients by {label}"
            _compare_slope(trial, label, terms, list(point.values()), i, domains[i], curvature)
    _check_autograd(trial, live, probes, curvatures)


def _check_autograd(
    trial: Trial, live: Sequence[int], probes: Sequence[Array], curvatures: Sequence[Array]
) -> None:
    """Compare with FGradient, and with the symbol's second derivatives if there are any."""
    arrays = trial.wrapped(trial.inputs)
    variables = [arrays[i] for i in trial.varied]
    with trial.promise("autograd agrees with its kernel and with its symbol"):
        for x in variables:
            x.attach_grad()
        with autograd.record():
            outputs = trial.call(arrays)
        trial.compare_outputs([out.asnumpy() for out in outputs])
        heads = trial.wrapped([trial.heads[i] for i in live])
        first = autograd.grad(
            [outputs[i] for i in live], variables, heads, create_graph=bool(probes)
        )
        trial.compare_gradients([gradient.asnumpy() for gradient in first])
        second = autograd.grad(first, variables, trial.wrapped(probes)) if probes else []
        for i, actual, expected in zip(trial.varied, second, curvatures, strict=False):
            label = f"the derivative of the gradients by {trial.names[i]!r}"
            trial.compare(label, actual.asnumpy(), expected)


def _weighted(symbols: Sequence[Symbol], names: Sequence[str]) -> Symbol:
    pairs = zip(symbols, names, strict=True)
    return Group(Symbol._call(multiply.elemwise, symbol, var(name)) for symbol, name in pairs)


def _saved(symbol: Symbol) -> Symbol:
    return load_json(symbol.tojson())


def products(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    """The terms of a real inner product, in double precision."""
    with np.errstate(all="ignore"):
        pairs = zip(values, weights, strict=True)
        return np.concatenate([(v.astype(complex) * w.conj()).real.ravel() for v, w in pairs])


def _compare_slope(
    trial: Trial,
    label: str,
    terms: Callable[[Sequence[Array]], Array],
    point: Sequence[Array],
    position: int,
    domain: Domain,
    gradient: Array,
) -> None:
    """Require that `gradient` is that of `sum(terms(point))` by `point[position]`."""
    x, step = point[position], trial.epsilon ** (1 / 3)
    require(
        (gradient.shape, gradient.dtype) == (x.shape, x.dtype),
        f"{label} is {gradient.dtype} {gradient.shape}, not {x.dtype} {x.shape}",
    )
    if not x.size:
        return
    assert domain.tangent
    direction = step * domain.tangent(trial.random_like(x))
    ends = [np.asarray(domain.nearest(x + move), x.dtype) for move in (direction, -direction)]
    after, before = (terms([*point[:position], end, *point[position + 1 :]]) for end in ends)
    predicted = products([gradient], [np.asarray(ends[0] - ends[1])])
    finite = np.isfinite(after) | np.isfinite(before)  # a mean of nothing is NaN, and stays so
    after, before = after[finite], before[finite]
    rounding = 200 * trial.epsilon * (1 + abs(after).sum())
    allowed = max(trial.epsilon**0.4, trial.op.checks.tolerance) * abs(predicted).sum() + rounding
    claimed, measured = predicted.sum(), (after - before).sum()
    require(
        np.isfinite(claimed) and abs(claimed - measured) <= allowed,
        f"along a random direction, {label} gives the slope {claimed / (2 * step):.8g}, "
        f"but finite differences give {measured / (2 * step):.8g}",
    )
