"""Modelling programs as JAX's users write them. JAX and graphlab run the same code.

Each gives a function and its arguments, from the framework's names, a generator and a scale.
"""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.backends import Step

Names = SimpleNamespace
Rng = np.random.Generator
Program = tuple[Any, tuple[Any, ...]]


def _size(usual: int, scale: float) -> int:
    return max(round(usual * scale), 2)


def mixture(F: Names, rng: Rng, scale: float) -> Program:
    """The likelihood and gradient of 8 Gaussians with full covariances."""

    def loss(means: Any, factors: Any, X: Any) -> Any:
        def component(mean: Any, factor: Any) -> Any:
            covariance = factor @ factor.T + F.np.eye(4)
            return F.scipy.stats.multivariate_normal.logpdf(X, mean, covariance)

        return -F.scipy.special.logsumexp(F.top.vmap(component)(means, factors), axis=0).mean()

    shapes = (8, 4), (8, 4, 4), (_size(5000, scale), 4)
    return F.top.value_and_grad(loss, (0, 1)), tuple(rng.normal(size=shape) for shape in shapes)


def filters(F: Names, rng: Rng, scale: float) -> Program:
    """The gradients of 256 Kalman filters of 100 steps."""

    def loss(A: Any, H: Any, ys: Any) -> Any:
        def step(belief: Any, y: Any) -> Any:
            mean, P = A @ belief[0], A @ belief[1] @ A.T + F.np.eye(4)
            S = H @ P @ H.T + F.np.eye(2)
            K = F.np.linalg.solve(S, H @ P).T
            log_p = F.scipy.stats.multivariate_normal.logpdf(y, H @ mean, S)
            return (mean + K @ (y - H @ mean), P - K @ S @ K.T), log_p

        return -F.lax.scan(step, (F.np.zeros(4), F.np.eye(4)), ys)[1].sum()

    count = _size(256, scale)
    A = 0.8 * np.eye(4) + 0.05 * rng.normal(size=(count, 4, 4))
    arguments = A, rng.normal(size=(count, 2, 4)), rng.normal(size=(count, 100, 2))
    return F.top.vmap(F.top.grad(loss, (0, 1))), arguments


def leapfrog(F: Names, rng: Rng, scale: float) -> Program:
    """20 steps of Hamiltonian dynamics for each of 16 chains, in a logistic regression."""

    def trajectory(q: Any, p: Any, X: Any, y: Any) -> Any:
        force = F.top.grad(lambda q: F.np.sum(y * (X @ q) - F.nn.softplus(X @ q)) - q @ q / 2)

        def step(_: Any, state: Any) -> Any:
            q = state[0] + 0.01 * state[1]
            return q, state[1] + 0.01 * force(q)

        return F.lax.fori_loop(0, 20, step, (q, p))

    n = _size(500, scale)
    data = rng.normal(size=(n, 10)), rng.integers(2, size=n).astype(float)
    return F.top.vmap(trajectory, (0, 0, None, None)), (*rng.normal(size=(2, 16, 10)), *data)


def gravity(F: Names, rng: Rng, scale: float) -> Program:
    """The gradient by the velocities through 10 steps of 200 bodies."""

    def spread(v: Any, x: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            x, v = state
            d = x - x[:, None]
            pull = ((d**2).sum(-1, keepdims=True) + 0.1) ** -1.5
            v = v + 0.01 * (d * pull).sum(1)
            return (x + 0.01 * v, v), None

        return F.np.sum(F.lax.scan(step, (x, v), None, length=10)[0][0] ** 2)

    return F.top.grad(spread), tuple(rng.normal(size=(2, _size(200, scale), 3)))


def survival(F: Names, rng: Rng, scale: float) -> Program:
    """Cox's partial likelihood and its gradient, with the sort, for 20,000 patients."""

    def loss(w: Any, X: Any, times: Any) -> Any:
        risks = (X @ w)[F.np.argsort(-times)]
        return F.np.sum(F.np.log(F.np.cumsum(F.np.exp(risks))) - risks)

    n = _size(20_000, scale)
    return F.top.value_and_grad(loss), (np.full(6, 0.1), rng.normal(size=(n, 6)), rng.random(n))


def ratings(F: Names, rng: Rng, scale: float) -> Program:
    """The gradient of a matrix factorisation of rank 16 on 50,000 observed entries."""

    def loss(U: Any, V: Any, rows: Any, columns: Any, values: Any) -> Any:
        return F.np.mean(((U[rows] * V[columns]).sum(-1) - values) ** 2)

    n = _size(50_000, scale)
    entries = *rng.integers(1000, size=(2, n)), rng.normal(size=n)
    return F.top.grad(loss, (0, 1)), (*rng.normal(size=(2, 1000, 16)), *entries)


def waves(F: Names, rng: Rng, scale: float) -> Program:
    """The gradient by the speeds through 60 steps of a wave stencil on 128 x 128 points."""

    def energy(speeds: Any, u: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            old, u = state
            around = sum(F.np.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1))
            return (u, 2 * u - old + speeds * (around - 4 * u)), u[0]

        return F.np.sum(F.lax.scan(step, (u, u), None, length=60)[1] ** 2)

    shape = _size(128, scale), 128
    return F.top.grad(energy), (rng.uniform(0.1, 0.2, shape), rng.normal(size=shape))


def viterbi(F: Names, rng: Rng, scale: float) -> Program:
    """The likeliest path of 2,000 steps through 12 states."""

    def decode(moves: Any, emissions: Any) -> Any:
        def step(scores: Any, emission: Any) -> Any:
            paths = scores[:, None] + moves
            return paths.max(0) + emission, paths.argmax(0)

        scores, sources = F.lax.scan(step, emissions[0], emissions[1:])
        return F.lax.scan(lambda at, row: (row[at], at), scores.argmax(), sources, reverse=True)

    return decode, (rng.normal(size=(12, 12)), rng.normal(size=(_size(2000, scale), 12)))


PROGRAMS = {
    program.__name__: program
    for program in (mixture, filters, leapfrog, gravity, survival, ratings, waves, viterbi)
}


def compiled_step(framework: str, name: str, scale: float, device: str) -> Step:
    """A call of the program, whose arguments are already on the device."""
    top = importlib.import_module(framework)
    if framework == "jax":
        importlib.import_module("jax.scipy.stats")
        top.config.update("jax_enable_x64", True)
        F = Names(top=top, scipy=top.scipy, np=top.numpy, lax=top.lax, nn=top.nn)
    else:
        F = Names(top=top, scipy=top.scipy, np=top.np, lax=top, nn=top.npx)
    function, arrays = PROGRAMS[name](F, np.random.default_rng(0), scale)
    call = top.jit(function)
    if framework == "jax":
        placed = top.device_put(arrays, top.devices(device)[0])
        return lambda: top.block_until_ready(top.tree.leaves(call(*placed)))
    placed = [top.np.array(x, x.dtype, top.Context(device)) for x in arrays]

    def step() -> list[Any]:
        results: list[Any] = top.tree.leaves(call(*placed))
        top.nd.waitall()
        return results

    return step
