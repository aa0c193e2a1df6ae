import itertools

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.context import to_device, to_host
from graphlab.errors import DeviceError, IndexingError
from graphlab.executor.cuda import eager, functions, fused, loop_kernel
from graphlab.executor.native.functions import FUNCTIONS as ON_THE_CPU
from graphlab.ir.dtypes import BOOL, FLOATS, INTEGERS
from graphlab.ir.loops import DERIVED
from graphlab.ir.lowering import LibraryCall
from tests.graphs import random_graph

S = mx.sym
x, y = S.var("x"), S.var("y")
EXACT = {"add", "subtract", "multiply", "divide", "sqrt", "fmod", "remainder", "square"}


def mapped(gpu, formula, *arrays):
    """The results of `lib.map` on the GPU, and NumPy's."""
    with np.errstate(all="ignore"):
        want = formula(*arrays)
    inputs, outputs = (
        [to_device(gpu, a) for a in part] for part in (arrays, map(np.ones_like, want))
    )
    call = LibraryCall(lambda lib, out, *inputs: lib.map(formula, out, *inputs))
    eager.run_kernel(call, gpu, inputs, outputs, {}, accumulate=False)
    return list(map(to_host, outputs)), want


def awkward_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        return np.append(
            np.array([0, 1, 2, 7, -1, -2, -7]).astype(dtype), dtype.type([info.min, info.max])
        )
    info = np.finfo(dtype)
    sizes = np.array(
        [0, 0.3, 0.5, 1, 2.5, 7, info.smallest_subnormal, info.max, np.inf, np.nan], dtype
    )
    return np.append(sizes, -sizes)


def test_it_has_the_functions_that_the_cpu_has():
    wanted = {(name, kind) for name, found in ON_THE_CPU.items() for kind in found.kinds}
    undefined = {("negative", "b")}  # in NumPy
    assert wanted - undefined <= functions.FUNCTIONS.keys()


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, BOOL], ids=str)
def test_each_function_and_cast_gives_what_numpy_gives(gpu, dtype):
    names = {name for name, kind in functions.FUNCTIONS if kind == dtype.kind}
    names |= set() if dtype == BOOL else DERIVED.keys()
    names -= {"where", "multiply_add", *(["subtract"] * (dtype == BOOL))}
    names -= {"nextafter"} if dtype == np.float16 else set()  # which is left to CuPy
    ufuncs = [getattr(np, name, None) or getattr(scipy.special, name) for name in sorted(names)]
    ufuncs = [f for f in ufuncs if dtype != np.float16 or hasattr(np, f.__name__)]
    targets = [*FLOATS, BOOL] if dtype.kind == "f" else [*FLOATS, *INTEGERS, BOOL]

    def formula(a, b):
        return (*(f(*(a, b)[: f.nin]) for f in ufuncs), *(a.astype(t) for t in targets))

    pairs = np.array(list(itertools.product(awkward_values(dtype), repeat=2)), dtype).T
    labels = [f.__name__ for f in ufuncs] + targets
    for label, got, want in zip(labels, *mapped(gpu, formula, *pairs), strict=True):
        usable = np.ones(len(want), bool)
        if label == "gammaln":  # SciPy has its own limits
            usable = (abs(pairs[0]) > 0.1) & (abs(pairs[0]) < 9)
        if want.dtype.kind == "f" and label not in EXACT:
            tolerance = 8 * np.finfo(want.dtype).eps
            assert_allclose(got[usable], want[usable], tolerance, err_msg=str(label))
        else:
            assert_array_equal(got, want, err_msg=str(label))


def test_a_formula_beyond_the_loop_language_runs_on_cupy(gpu):
    got, want = mapped(gpu, lambda a: (np.logaddexp2(a, 2), a), np.arange(6.0)[::-1])
    assert_allclose(got, want)


@pytest.mark.parametrize("shape", [(3, 5, 2), (70, 1, 300), (2, 9000, 3), (40, 33, 2), (3, 0, 2)])
def test_reductions_over_any_axes_share_a_loop(compare, rng, shape):
    z, axes = x * y, [(0,), (1,), (2,), (0, 2), (0, 1, 2)]
    with mx.np_shape():
        results = [S.sum(z, axis=axis) for axis in axes]
        results += [S.max(z, axis=axis) for axis in axes[1::3] if 0 not in shape]
        values = {"x": rng.normal(size=shape), "y": rng.normal(size=(shape[0], 1, shape[2]))}
        compare(S.Group([z, *results]), values, "null", runs=1)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_narrow_sums_are_accurate_and_can_be_added_to(compare, dtype):
    values = {"x": np.full((3001, 3), 0.3, dtype), "y": np.ones((1, 3), dtype)}
    compare(S.sum(x * y, axis=0), values, "add", 4 * np.finfo(dtype).eps)


def test_a_sum_has_the_same_bits_in_every_run(gpu, rng):
    data = mx.nd.array(rng.normal(size=50_000), gpu, "float64")
    executor = S.sum(x).bind(gpu, [data])
    assert len({executor.forward()[0].asscalar() for _ in range(6)}) == 1


def test_indices_of_64_bits(compare, rng, monkeypatch):
    monkeypatch.setattr(fused, "_HUGE", 1)
    compare(S.sum(x.T * y, axis=0), {"x": rng.normal(size=(3, 40)), "y": np.ones((40, 1))}, "null")


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_agree_with_the_interpreter(compare, seed):
    compare(*random_graph(seed), req=["write", "add"][seed % 2])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gathers_and_scatters_are_kernels(compare, rng, dtype):
    values = {"x": rng.normal(size=(5, 4, 3)).astype(dtype), "y": np.array([[0, 4, 4], [1, 0, 4]])}
    executor = compare(S.Group([S.take(x.T.T, y), S.gather_nd(x, y % 4)]), values, "add")
    assert not executor._compiled.program.interpreted_ops


def test_an_index_out_of_range_raises(gpu):
    values = {"x": mx.nd.ones((3, 2), gpu), "y": mx.nd.array([[1, 10**9]], gpu, "int64")}
    with pytest.raises(IndexingError, match=r"gather_nd.*1000000000 is out of range .* size 3"):
        S.gather_nd(x, y).bind(gpu, values).forward()


@pytest.fixture
def plant(simulation, monkeypatch):
    """Replace some text in each loop kernel."""

    def plant(old, new):
        def spoilt(signature):
            kernel = loop_kernel.loop_kernel(signature)
            return kernel._replace(statements=kernel.statements.replace(old, new))

        monkeypatch.setattr(fused, "loop_kernel", spoilt)

    return plant


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("r < count", "r + 1 < count", "Not equal"),
        ("__syncthreads();", "", "Not equal"),
        ("a.w[10] + r", "a.w[10] + 1 + r", "illegal address"),
    ],
)
def test_the_simulation_catches_a_planted_fault(compare, plant, rng, old, new, message):
    plant(old, new)
    with pytest.raises(AssertionError, match=message):
        compare(S.sum(x, axis=1), {"x": rng.normal(size=(3, 300))}, "null")


def test_nvrtc_catches_a_planted_fault_that_the_host_compiler_takes(compare, plant, simulation):
    plant("typedef", "[[maybe_unused]] _Float16 unknown_to_cuda; typedef")
    compare(x + 1, {"x": np.ones(3)}, "null")
    with pytest.raises(DeviceError, match="NVRTC rejects a kernel"):
        simulation.compile_new_kernels(skip=pytest.skip)
