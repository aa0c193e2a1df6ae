import llvmlite.binding as llvm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.executor.frame import Frame
from graphlab.executor.native import jit, loop_kernel, traversal
from graphlab.executor.native.loop_kernel import Form, kernel_source
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.table import Placed, Table
from graphlab.executor.native.transposition import transposer_source
from graphlab.executor.native.traversal import traversals
from graphlab.ir.loops import LoopBuilder
from tests.graphs import evaluate

S = mx.sym
x, y = S.var("x"), S.var("y")
SINGLE = np.dtype("float32")


@pytest.fixture(params=[16, 32, 64])
def width(request, monkeypatch):
    """LLVM splits vectors that are wider than the CPU's, so every width runs anywhere."""
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    monkeypatch.setattr(jit, "vector_bytes", lambda: request.param)
    monkeypatch.setattr(traversal, "_MIN_TRANSPOSED", 0)
    monkeypatch.setattr(loop_kernel, "_kernels", {})


def run_map(formula, out, *inputs):
    lib = Recorder([])
    lib.map(formula, out, *inputs)
    Table([Placed(lib.finish(), [], None)])(Frame(None, []))


def test_any_layout_is_copied_and_the_gaps_are_left_alone(width):
    @st.composite
    def views(draw, shape):
        order = draw(st.permutations(range(3)))
        steps = [draw(st.sampled_from([1, 1, 1, 1, -1, 2, -3])) for _ in shape]
        whole = np.zeros([shape[i] * abs(steps[i]) for i in order], SINGLE)
        return whole, whole.transpose(np.argsort(order))[tuple(slice(None, None, s) for s in steps)]

    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(st.data(), st.sampled_from([(1, 37, 150), (2, 3, 2100), (9, 17, 19)]))
    def check(data, shape):
        (_, source), (whole, out) = data.draw(views(shape)), data.draw(views(shape))
        source[...] = 1 + np.arange(source.size).reshape(shape)
        run_map(np.negative, out, source)
        assert_array_equal(out, -source)
        assert np.count_nonzero(whole) == out.size

    check()


@pytest.mark.parametrize("dtype", ["bool", "int16", "int64"])
def test_transposed_operands_of_other_widths(dtype, width, rng):
    source, out = rng.integers(0, 3, (131, 43)).astype(dtype), np.zeros((43, 131), dtype)
    run_map(lambda x: x, out, source.T)
    assert_array_equal(out, source.T)


@pytest.mark.parametrize("shape", [(2500, 3), (700, 11), (3, 5000)])
def test_reductions_over_short_and_long_axes(shape, width, rng):
    a, b = rng.normal(size=shape).astype(SINGLE), rng.normal(size=shape[::-1]).astype(SINGLE)
    both = x * y.T
    columns, rows = evaluate(S.Group([both.sum(0), both.max(1)]), x=a, y=b)
    assert_allclose(columns, (a * b.T).sum(0, np.float64), atol=1e-5)
    assert_array_equal(rows, (a * b.T).max(1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stages_give_the_bits_of_one_loop(dtype, width, monkeypatch, rng):
    def formula(a, b):
        is_low, wave = a < b, np.sin(a) * np.cos(a)
        return np.where(is_low, np.exp(np.tanh(a * b) / (1 + wave * wave)), np.log(b)) + a

    for shape in (6, 1024), (8, 601):
        a, b = rng.normal(size=shape).astype(dtype), rng.uniform(1, 2, (shape[0], 1)).astype(dtype)
        a[0, :3] = np.nan, np.inf, -1e30
        monkeypatch.setattr(traversal, "_MIN_STAGED_WORK", np.inf)
        run_map(formula, want := np.empty_like(a), a, b)
        monkeypatch.setattr(traversal, "_MIN_STAGED_WORK", 0)
        run_map(formula, a, a, b)
        assert_array_equal(a, want)
    assert any(form.staged for _, form in loop_kernel._kernels)


def test_a_staged_loop_reduces_along_both_axes(width, monkeypatch, rng):
    monkeypatch.setattr(traversal, "_MIN_STAGED_WORK", 0)
    a, terms = rng.normal(size=(5, 777)), S.log(1 + S.exp(x))
    rows, columns = evaluate(S.Group([terms.sum(axis=1), terms.max(axis=0)]), x=a)
    assert_allclose(rows, np.logaddexp(0, a).sum(axis=1))
    assert_allclose(columns, np.logaddexp(0, a).max(axis=0))
    assert any(form.staged for _, form in loop_kernel._kernels)


def test_unrolled_loops_with_a_tail(width, rng):
    a, b = rng.normal(size=(2, 300, 1001)).astype(SINGLE)
    value = S.exp(S.tanh(x) * y)
    got, rows = evaluate(S.Group([value, value.sum(1)]), x=a, y=b)
    assert_allclose(got, np.exp(np.tanh(a) * b), rtol=3e-6)
    assert_allclose(rows, got.sum(1, np.float64), rtol=1e-6)


def test_vectors_run_along_a_long_axis_and_in_the_order_of_memory(width):
    builder = LoopBuilder()
    loop = builder.finish((builder.load(SINGLE) * builder.load(SINGLE), None))

    def plan(*arrays):
        return traversals(loop, np.broadcast_arrays(*arrays))[0]

    points, square = np.zeros((5000, 2), SINGLE), np.zeros((300, 300), SINGLE)
    assert plan(points, points[0], points).form.accesses == (2, 0, 2)
    assert plan(square.T, square.T, square.T).extents == [1, 300 * 300]
    assert plan(square, square.T, square).form.accesses == (1, "transposed", 1)


@pytest.mark.parametrize(
    ("triple", "cpu", "width", "instruction"),
    [
        ("x86_64-linux-gnu", "x86-64", 16, "mulps"),
        ("x86_64-linux-gnu", "haswell", 32, "ymm"),
        ("x86_64-linux-gnu", "skylake-avx512", 64, "zmm"),
        ("aarch64-linux-gnu", "generic", 16, "fmla"),
    ],
)
def test_loops_compile_to_vector_code_for_other_cpus(triple, cpu, width, instruction):
    builder = LoopBuilder()
    a, b, c, d, e, f = (builder.load(SINGLE) for _ in range(6))
    value = np.tanh(a) * np.log(b) + np.exp(c) ** d - e * f
    loop = builder.finish((value, None), (value, "add"), (value.astype("float64"), "add"))
    accesses = (1, "gathered", "by lane", "transposed", -1, 0, 2, "by lane", 0)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu)
    except RuntimeError:
        pytest.skip(f"this llvmlite has no target {triple}")
    source = kernel_source(loop, Form(accesses, prefetched=(True,)), width)
    assembly = machine.emit_assembly(llvm.parse_assembly(source))
    assert instruction in assembly
    assert ("zmm" in assembly) == (width == 64)
    assert "transpose" in machine.emit_assembly(
        llvm.parse_assembly(transposer_source(4, width // 4))
    )


def test_a_kernel_has_only_the_loops_that_it_needs_and_serves_simpler_sizes(width):
    def kernels_after(*shapes):
        for rows, columns in shapes:
            whole = np.zeros((rows + 1, columns + 20), SINGLE)
            source = 1 + np.arange(rows * columns, dtype=SINGLE).reshape(rows, columns)
            run_map(np.negative, whole[:rows, :columns], source)
            assert_array_equal(whole[:rows, :columns], -source)
            assert np.count_nonzero(whole) == source.size
        return [(form.rank, form.ragged) for _, form in loop_kernel._kernels]

    assert kernels_after((1, 32), (1, 64), (1, 1)) == [(1, False), (0, True)]
    assert kernels_after((2, 16), (3, 21))[2:] == [(2, False), (2, True)]
    assert len(kernels_after((1, 21), (5, 3), (7, 48))) == 4


@pytest.mark.parametrize(("dtype", "columns"), [("f8", 3), ("f4", 7), ("f2", 5), ("f4", 10)])
def test_short_rows_are_one_vector_each(dtype, columns, width, rng):
    a = rng.integers(1, 9, (1100, columns + 2)).astype(dtype)
    a[5, 1], a[:, -1], b = np.nan, np.nan, np.arange(columns).astype(dtype)
    rows, want = S.broadcast_sub(x.slice_axis(1, 0, columns), y), a[:, :columns] - b
    outputs = [rows.flip(1) * rows, rows.max(0), rows.min(1), rows.sum(1), (rows > 0).max(), rows]
    got = evaluate(S.Group(outputs), x=a, y=b)
    wanted = [want[:, ::-1] * want, want.max(0), want.min(1), want.sum(1), [1], want]
    for pair in zip(got, wanted, strict=True):
        assert_array_equal(*pair)
    assert columns == 3 or any(form.columns == columns for _, form in loop_kernel._kernels)


def test_short_rows_leave_the_gaps_between_them_alone(width, rng):
    whole, a = np.zeros((1500, 8), SINGLE), rng.uniform(1, 2, (1500, 7)).astype(SINGLE)
    run_map(np.log, whole[:, -2::-1], a)
    assert_allclose(whole[:, -2::-1], np.log(a), rtol=1e-6)
    assert not whole[:, -1].any()
