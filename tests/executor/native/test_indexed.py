import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab.errors import IndexingError
from graphlab.executor.native import jit
from tests.graphs import bind, evaluate, gradients, nd

S = mx.sym
x, i = S.var("x"), S.var("i")


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((7,), 0), ((7, 19), 0), ((3, 7, 5), 1), ((2, 3, 7), 2), ((7, 0), 0)]
)
def test_take_and_its_gradient_with_repeats(shape, axis, dtype, backend, rng):
    data = (rng.integers(-9, 9, shape) * (1 + 2j if "complex" in dtype else 1)).astype(dtype)
    index = rng.integers(-7, 7, (4, 3))
    taken, want = S.take(x, i.T, axis=axis, mode="raise"), data.take(index.T, axis)
    assert_array_equal(evaluate(taken, x=data, i=index), want)
    total = np.zeros_like(data)
    np.add.at(total, (*[slice(None)] * axis, index.T), want)
    assert_array_equal(gradients(taken, nd(want), x=data, i=index)["x"], total)


@pytest.mark.parametrize(("dtype", "row"), [("f8", ()), ("f2", ()), ("f4", (3,)), ("f4", (5, 7))])
@pytest.mark.parametrize("count", [33_000, 33_003])
def test_many_positions_go_several_at_a_time(count, dtype, row, backend, rng):
    data, index = rng.integers(-2, 3, (900, *row)).astype(dtype), rng.integers(-900, 900, count)
    taken, want, total = S.take(x, i, mode="raise"), data[index], np.zeros_like(data)
    assert_array_equal(evaluate(taken, x=data, i=index), want)
    np.add.at(total, index, want)
    assert_array_equal(gradients(taken, nd(want), x=data, i=index)["x"], total)
    for position, wrong in (6, 900), (-1, -901):
        (bad := index.copy())[position] = wrong
        with pytest.raises(IndexingError, match=str(wrong)):
            evaluate(taken, x=data, i=bad)


def test_embeddings_picks_and_running_sums_need_no_python(monkeypatch, rng):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    rows = S.cumsum(S.Embedding(i, x, input_dim=9, output_dim=9), axis=1)
    values = {"x": rng.normal(size=(9, 9)), "i": rng.integers(9, size=5)}
    assert bind(S.pick(S.log_softmax(rows), i), values).interpreted_ops == []


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("rows", [9, 999])
def test_label_checks_and_wide_totals_need_no_python(rows, dtype, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    if dtype == "float16" and not jit.converts_float16():
        pytest.skip("this CPU leaves float16 to NumPy")
    scores = S.Embedding(i, x, input_dim=rows, output_dim=9)
    heads = S.Group([S.SoftmaxOutput(scores, i), S.softmax_cross_entropy(scores, i)])
    values = {"x": np.ones((rows, 9), dtype), "i": np.arange(40) % 9}
    assert bind(heads, values).interpreted_ops == []


@pytest.mark.parametrize("wrong", [3, -4, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("shape", [(5, 3), (5, 3, 2)])
def test_an_index_out_of_range_is_named_and_the_next_run_works(wrong, shape, backend, rng):
    data, index = rng.normal(size=shape), np.array([[4, 0, -5], [2, -3, 1]])
    executor = bind(S.gather_nd(x, i, name="chosen"), {"x": data, "i": index})
    with pytest.raises(IndexingError, match=f"chosen.*index {wrong} .* axis of size 3"):
        executor.forward(i=nd(np.where(index == -3, wrong, index)))
    assert_array_equal(executor.forward(i=nd(index))[0].asnumpy(), data[tuple(index)])


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "float64"])
@pytest.mark.parametrize("axis", [0, 2])
def test_running_sums_along_any_axis(axis, dtype, backend, rng):
    data = rng.integers(-99, 99, (6, 2, 9)).astype(dtype)
    got = evaluate(S.cumsum(S.flip(x, axis=2), axis=axis), x=data)
    assert_array_equal(got, data[..., ::-1].cumsum(axis).astype(got.dtype))


def test_long_running_sums_stay_accurate(backend):
    data = np.full(200_000, 0.3, np.float32)
    assert_allclose(evaluate(S.cumsum(x), x=data), data.cumsum(dtype=np.float64), rtol=1e-7)


@pytest.mark.parametrize("row", [(), (3,), (8,), (9,)])
def test_a_large_gather_names_the_first_bad_index(row):
    rng = np.random.default_rng(0)
    table, index = rng.normal(size=(50, *row)), rng.integers(-50, 50, 70_000)
    take = mx.jit(lambda table, index: table[index])
    for position, bad in (69_000, 50), (7, -51):
        spoiled = index.copy()
        spoiled[[position, -1]] = bad, 99
        with pytest.raises(IndexError, match=f"index {bad} is out of range"):
            take(table, spoiled)
        np.testing.assert_array_equal(take(table, index), table[index])


@pytest.mark.parametrize("size", [5, 2000])
def test_a_small_loop_reads_and_writes_at_computed_indices(size):
    def play(scores, pairs):
        def game(i, scores):
            a, b = pairs[i]
            return scores.at[a].add(scores[b] / 2 + scores[pairs[i]].sum()).at[b].set(scores[a] / 9)

        return mx.fori_loop(0, len(pairs), game, scores)

    rng = np.random.default_rng(0)
    scores, pairs = rng.normal(size=size), rng.integers(-5, 5, (40, 2))
    expected = scores.copy()
    for a, b in pairs:
        old = expected.copy()
        expected[a] += old[b] / 2 + old[a] + old[b]
        expected[b] = old[a] / 9
    np.testing.assert_allclose(mx.jit(play)(scores, pairs), expected)
    pairs[33, 1] = size
    with pytest.raises(IndexError, match=f"turn 33.*index {size} is out of range"):
        mx.jit(play)(scores, pairs)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint8"])
@pytest.mark.parametrize("row", [(), (3,), (20,)])
def test_the_terms_for_one_index_compete(dtype, row):
    rng = np.random.default_rng(0)
    table, terms = (rng.integers(100, size=(n, *row)).astype(dtype) for n in (30, 50))
    index = rng.integers(-30, 30, 50)
    if dtype[0] == "f":
        terms[7] = np.nan
    expected = [table.copy() for _ in range(3)]
    with np.errstate(invalid="ignore"):
        np.maximum.at(expected[0], index, terms)
        np.minimum.at(expected[1], index, terms)
    expected[2][index] = terms
    f = mx.jit(lambda x, i, y: [x.at[i].max(y), x.at[i].min(y), x.at[i].set(y)])
    np.testing.assert_array_equal(f(table, index, terms), expected)
