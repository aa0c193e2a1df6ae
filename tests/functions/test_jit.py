from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp
from graphlab.ndarray.keys import next_key, seed


def test_it_traces_once_for_each_signature():
    traces = []

    @mx.jit
    def f(x, scale, power=1):
        traces.append((x.shape, str(x.dtype), power, mx.autograd.is_training()))
        return scale * x**power

    x = np.arange(3.0)
    for scale in (1.0, 2.0):
        assert_array_equal(f(x, scale), scale * x)
        assert_array_equal(f(x[:2], scale), scale * x[:2])
        assert_array_equal(f(x, scale, power=2), scale * x**2)
        assert f(x.astype("float32"), scale).dtype == "float32"
        with mx.autograd.train_mode():
            f(x, scale)
    assert len(traces) == len(set(traces)) == 5


def test_results_are_of_the_arguments_kind_and_their_own(backend, ctx):
    f = mx.jit(lambda x: (x, x + 1))
    with ctx:
        for x in (np.ones(2), mx.nd.ones(2), mnp.ones(2)):
            same, more = f(x)
            f(x * 5)
            assert type(same) is type(more) is type(x)
            same += 1
            assert_array_equal([np.asarray(y) for y in (x, same, more)], [[1, 1], [2, 2], [2, 2]])


def test_nested_arguments_and_results():
    Point = namedtuple("Point", "x y")

    @mx.jit
    def f(tree):
        return {"point": Point(tree["a"][0].y, None), "rest": [tree["b"] * 2, "text", 3, ()]}

    result = f({"a": [Point(1.0, np.float32(2))], "b": np.int32(4)})
    assert result == {"point": Point(2, None), "rest": [8, "text", 3, ()]}


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_new_arrays_take_the_widest_float_type(dtype):
    f = mx.jit(lambda *_: [mnp.eye(2), mnp.zeros(2), mx.nd.ones(2), mx.nd.full(2, 0.1)])
    results = f(np.ones(1, "float32"), np.ones(1, dtype), np.ones(1, "int64"), 1.0)
    assert {x.dtype for x in results} == {np.finfo(dtype).dtype}
    assert mnp.eye(2).dtype == "float32"


def test_numpy_arrays_mix_with_traced_ones(rng):
    A, x = rng.normal(size=(2, 3)), rng.normal(size=3)
    assert_allclose(mx.jit(lambda x: A @ x + (A * x - A) @ x)(x), A @ x + (A * x - A) @ x)


@pytest.mark.parametrize("dtype", ["int64", "float32", "float64"])
def test_a_numpy_matrix_of_another_dtype_multiplies_a_traced_vector(dtype):
    A = np.array([[1, 2], [3, 4]], dtype)
    gradient = mx.grad(lambda x: mnp.sum(A @ x))(np.ones(2, "float32"))
    assert (gradient.dtype, gradient.tolist()) == ("float32", [4, 6])


def test_non_contiguous_and_empty_arguments(backend):
    f, x = mx.jit(lambda x: x.T * 2), np.arange(12.0).reshape(3, 4)
    for view in (x[::-1, ::2], x[:0], x.astype(">f8")):
        assert_array_equal(f(view), view.T * 2)


def test_what_it_closes_over_is_read_and_left_alone():
    offset, total = np.ones(1), mnp.zeros(1, dtype="float64")

    @mx.jit
    def f(x):
        running = total
        running += x + offset
        x *= 2
        return running + x

    x = mnp.ones(1, dtype="float64")
    assert f(x).item() == 4
    offset += 1
    assert (f(x).item(), total.item(), x.item()) == (5, 0, 1)


def test_random_keys_are_new_at_each_call_and_follow_the_seed():
    def new_key():
        return mx.nd.NDArray(next_key(mx.cpu()), mx.cpu())

    f = mx.jit(lambda: (new_key(), new_key()))
    seed(3)
    drawn = [key.asnumpy() for _ in range(2) for key in f()]
    seed(3)
    assert_array_equal(drawn, [new_key().asnumpy() for _ in range(4)])
    assert len(np.unique(drawn)) == 8


@pytest.mark.parametrize("use", [bool, float, np.asarray, lambda x: x.asnumpy()])
def test_reading_a_traced_value_says_what_to_do(use):
    with pytest.raises(TypeError, match=r"traced.*mx\.np\.where"):
        mx.jit(use)(1.0)
    assert (mnp.ones(1) + 1).item() == 2


def test_a_traced_array_cannot_outlive_its_function():
    kept = []
    mx.jit(kept.append)(1.0)
    for use in (lambda: kept[0] + 1, lambda: mx.jit(lambda x: x + kept[0])(1.0)):
        with pytest.raises(TypeError, match="after its function has returned"):
            use()


def test_bad_arguments_are_explained():
    with pytest.raises(TypeError, match="takes a function"):
        mx.jit(3)
    with pytest.raises(TypeError, match=r"arrays and hashable values.*'set'"):
        mx.jit(len)({1})
    with pytest.raises(TypeError, match="mask"):
        f = mx.jit(lambda x: x)
        f(np.ones(2))
        f(np.ma.masked_array([1.0, 2.0], [True, False]))


def test_errors_name_the_op(backend):
    with pytest.raises(mx.ShapeError, match=r"np\.add"):
        mx.jit(lambda a, b: a + b)(np.ones(2), np.ones(3))
    f = mx.jit(mx.nd.linalg.potrf)
    with pytest.raises(mx.LinAlgError, match="potrf"):
        f(-np.eye(2))
    assert_array_equal(f(4 * np.eye(2)), 2 * np.eye(2))


def test_it_is_a_method_too():
    class Model:
        scale = 3

        @mx.jit
        def predict(self, x):
            """Scale x."""
            return self.scale * x

    assert Model().predict(2.0) == 6
    assert Model.predict.__doc__ == "Scale x."


def test_threads_can_share_a_function():
    f = mx.jit(lambda x: mnp.sum(x * 2))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: f(np.full(5000, float(i))), range(200)))
    assert_array_equal(results, 10000 * np.arange(200))


def test_autograd_records_through_it():
    f = mx.jit(lambda x, scale: scale * np.array([1.0, 2.0]) * x**3)
    x = mnp.array([1, 2], dtype="float64")
    x.attach_grad()
    with mx.autograd.record():
        (g,) = mx.autograd.grad(f(x, 2.0), x, create_graph=True)
    g.backward()
    assert_array_equal([g.asnumpy(), x.grad.asnumpy()], [[6, 48], [12, 48]])


@pytest.mark.parametrize("wrap", [mx.jit, lambda f: f])
def test_a_shape_error_gives_the_shapes(wrap):
    with pytest.raises(mx.ShapeError, match=r"a has shape \(2, 3\)\n  b has shape \(4,\)"):
        wrap(lambda x: x @ np.ones(4))(mnp.ones((2, 3)))


def test_names_from_jax_say_what_to_use():
    with pytest.raises(AttributeError, match="as_executor"):
        mx.make_jaxpr  # noqa: B018


@pytest.mark.parametrize(
    "transform",
    [mx.jit, mx.hessian, lambda f: mx.value_and_grad(f, (0, 1), on_failure="inf")],
)
def test_as_executor_gives_the_same_results_and_can_be_drawn(transform, tmp_path):
    data = np.arange(3.0)

    def f(x, scale):
        last = mx.nd.contrib.foreach(lambda y, s: ([], s * scale + y), data * x, 0.5)[1]
        return last**2 + mnp.linalg.det(mnp.eye(3) + x) + mnp.random.normal() * 0

    executor = mx.as_executor(transform(f), data + 1, 0.5)
    expected = []
    mx.frontend.trees.flatten(transform(f)(data + 1, 0.5), expected)
    for output, value in zip(executor.forward(), expected, strict=True):
        assert_allclose(output.asnumpy(), value, strict=True)
    assert {"arg0", "arg1", "constant0"} <= executor.arg_dict.keys()
    assert "test_jit.py:" in executor.debug_str()
    for view in ("written", "optimised"):
        mx.viz.export(executor, tmp_path / "f.dot", view=view)
        assert "test_jit.py:" in (tmp_path / "f.dot").read_text(encoding="utf-8")


def test_as_executor_takes_a_loop_without_turns():
    executor = mx.as_executor(lambda x: mx.fori_loop(0, 0, lambda _, y: 2 * y, x), np.ones(3))
    assert executor.forward()[0].asnumpy().tolist() == [1, 1, 1]
