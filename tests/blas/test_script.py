from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.blas import routines, script
from graphlab.errors import LinAlgError
from graphlab.ir import recipe
from graphlab.ir.compute import Tensor
from graphlab.ndarray import tape
from graphlab.ndarray.small_calls import for_small_arrays

OPS = [mx.ops.get(name) for name in mx.ops.list_ops()]
ROUTINES = [op for op in OPS if getattr(op.lowering, "batched", False)]


@pytest.fixture
def one_thread():
    routines.thread_switch()  # loads SciPy's BLAS, so that the limit reaches it
    with threadpoolctl.threadpool_limits(1):
        yield


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("op", [*ROUTINES, mx.ops.get("np.linalg.solve")], ids=lambda op: op.name)
def test_a_script_gives_its_kernels_bits_for_each_new_operand(op, rng, monkeypatch):
    for sample in op.samples:
        dtype = rng.choice(["float32", "float64", "complex128"])
        draws = [[Tensor(x.draw(rng, dtype)) for x in sample.inputs] for _ in range(2)]
        results = []
        for choices in ([], [for_small_arrays]):
            monkeypatch.setattr(recipe, "KERNEL_CHOICES", choices)
            types = [(x.shape, x.dtype) for x in draws[0]]
            made = recipe.Recipe(op, types, op.complete(sample.attrs), mx.cpu())
            results.append([y.data for xs in draws for y in tape.run(made, xs, False, False)])
        for plain, scripted in zip(*results, strict=True):
            assert_array_equal(scripted, plain, strict=True)


def test_a_failure_names_its_matrix_and_leaves_the_script_usable():
    good = np.stack([np.eye(3) * 4] * 2)
    bad = good * [[[1]], [[-1]]]
    for _ in range(2):
        with pytest.raises(LinAlgError, match=r"potrf.*batch index 1 .* pivot 1"):
            mx.nd.linalg.potrf(mx.nd.array(bad))
        assert_array_equal(mx.nd.linalg.potrf(mx.nd.array(good)).asnumpy(), good / 2)


def test_a_busy_block_changes_no_bit(rng):
    A, B = (mx.nd.array(x).T for x in (rng.normal(size=(9, 9)) + 9 * np.eye(9), np.ones((4, 9))))
    first = mx.nd.linalg.trsm(A, B).asnumpy()
    with script._in_use:
        assert_array_equal(mx.nd.linalg.trsm(A, B).asnumpy(), first)


def test_threads_do_not_see_each_others_operands():
    def invert(scale):
        A = mx.np.array(np.eye(40) * scale)
        return [float(mx.np.linalg.inv(A).trace()) for _ in range(100)]

    with ThreadPoolExecutor(4) as pool:
        for scale, traces in enumerate(pool.map(invert, range(1, 5)), 1):
            assert_allclose(traces, 40 / scale)
