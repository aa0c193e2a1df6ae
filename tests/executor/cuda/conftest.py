"""These tests run on a GPU, or on the simulated one with `pytest --simulate-gpu`."""

import contextlib

import numpy as np
import pytest

import graphlab as mx
from tests import simulated_gpu


@pytest.fixture
def gpu(monkeypatch):
    if not mx.context.num_gpus():
        missing = simulated_gpu.whats_missing()
        pytest.skip(f"needs a GPU, or --simulate-gpu{f' and {missing}' if missing else ''}")
    monkeypatch.delenv("GRAPHLAB_BACKEND", raising=False)
    yield mx.gpu()
    if simulated_gpu.is_installed():
        simulated_gpu.runtime.raise_faults()
        simulated_gpu.runtime.compile_new_kernels()


@pytest.fixture
def simulation(gpu):
    """The simulated runtime, with its counts at zero."""
    if not simulated_gpu.is_installed():
        pytest.skip("needs --simulate-gpu")
    simulated_gpu.runtime.counts.clear()
    return simulated_gpu.runtime


@pytest.fixture
def counted(gpu):
    """A scope that must add these to the simulation's counts. A real GPU only runs it."""

    @contextlib.contextmanager
    def counted(**expected):
        counts = simulated_gpu.runtime.counts if simulated_gpu.is_installed() else None
        before = counts.copy() if counts is not None else None
        yield
        if counts is not None:
            assert {name: counts[name] - before[name] for name in expected} == expected

    return counted


@pytest.fixture
def compare(gpu):
    """Hold a symbol's outputs and gradients on the GPU to those of the CPU's interpreter."""

    def results(symbol, ctx, values, req, runs):
        args = {name: mx.nd.array(x, ctx, np.asarray(x).dtype) for name, x in values.items()}
        grads = {
            name: mx.nd.ones_like(x) for name, x in args.items() if np.dtype(x.dtype).kind in "fc"
        }
        reqs = {name: req if name in grads else "null" for name in args}
        executor = symbol.bind(ctx, args, grads, reqs)
        executor._wiring.frame.arena[...] = 0xFF
        found = []
        for _ in range(runs):
            outputs = executor.forward(is_train=True)
            if req != "null":
                heads = [np.cos(np.arange(out.size)).reshape(out.shape) for out in outputs]
                executor.backward(
                    [h.astype(out.dtype) for h, out in zip(heads, outputs, strict=True)]
                )
            found += [array.asnumpy() for array in (*outputs, *grads.values())]
        return executor, found

    def compare(symbol, values, req="write", tolerance=1e-9, runs=2):
        executor, got = results(symbol, gpu, values, req, runs)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRAPHLAB_BACKEND", "interpreter")
            _, want = results(symbol, mx.cpu(), values, req, runs)
        assert executor.backend == "cuda"
        for a, b in zip(got, want, strict=True):
            np.testing.assert_allclose(a, b, tolerance, tolerance, strict=True)
        return executor

    return compare
