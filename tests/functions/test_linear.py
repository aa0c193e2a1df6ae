import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphlab as mx
from graphlab import np as mnp

X = np.array([1.0, 2.0])


def f(tree, n):
    return [tree["x"] ** 2 * n, None], "aux"


def test_containers_integers_and_aux():
    primals, ones = ({"x": X}, np.int64(3)), np.ones(2)
    y, dy, aux = mx.jvp(f, primals, ({"x": ones}, 0), has_aux=True)
    assert (y[0].tolist(), dy[0].tolist(), dy[1], aux) == ([3, 12], [6, 12], None, "aux")
    y, pull_back, aux = mx.vjp(f, *primals, has_aux=True)
    dtree, dn = pull_back([ones, None])
    assert (y[0].tolist(), dtree["x"].tolist(), dn, aux) == ([3, 12], [6, 12], 0, "aux")


def test_pulling_back_sees_the_point_and_the_draws_of_its_call():
    x = X.copy()
    y, pull_back = mx.vjp(lambda x: x**2 * mnp.random.normal(size=2), x)
    x[:] = 0
    assert_allclose(mx.vmap(pull_back)(np.eye(2))[0], np.diag(2 * y / X))


def test_they_nest_with_grad_and_record():
    def through_vjp(x):
        return mx.vjp(mnp.sin, x)[1](x)[0].sum()

    def through_jvp(x):
        return mx.jvp(mnp.sin, (x,), (x,))[1].sum()

    for g in (through_vjp, through_jvp):
        x = mnp.array(X)
        x.attach_grad()
        with mx.autograd.record():
            y = g(x)
        y.backward()
        assert_allclose([mx.grad(g)(X), x.grad.asnumpy()], [np.cos(X) - X * np.sin(X)] * 2)


def test_a_loop_goes_forward_in_one_more_scan(rng):
    def g(w):
        return mx.nd.contrib.foreach(lambda r, s: (s * r, mnp.sin(s * w + r)), rows, X)

    rows = rng.normal(size=(5, 2))
    push = lambda w: mx.jvp(g, (w,), (w,))[1]  # noqa: E731
    for tangent, J in zip(mx.jit(push)(X), mx.jacrev(g)(X), strict=True):
        assert_allclose(tangent, J @ X)
    assert mx.as_executor(push, X).debug_str().count("foreach") <= 2


def test_a_complex_result_has_a_forward_jacobian():
    assert_allclose(mx.jacfwd(lambda x: mnp.exp(1j * x))(X), np.diag(1j * np.exp(1j * X)))


def test_misuse_is_explained():
    with pytest.raises(mx.ShapeError, match=r"tangents\[0\] is \(3,\)"):
        mx.jvp(mnp.sin, (X,), (np.ones(3),))
    with pytest.raises(TypeError, match="tuples"):
        mx.jvp(mnp.sin, X, X)
    with pytest.raises(mx.MXNetError, match="loss head"):
        mx.jvp(lambda x: mx.nd.MakeLoss(x), (X,), (X,))


def test_trees_follow_jax():
    tree = {"b": (np.float32(1), None), "a": [X]}
    leaves, treedef = mx.tree.flatten(tree)
    assert leaves[0] is X and len(leaves) == 2
    assert mx.tree.unflatten(treedef, "xy") == {"a": ["x"], "b": ("y", None)}
    assert mx.tree.map(max, {"a": 1, "b": 5}, {"b": 2, "a": 3}) == {"a": 3, "b": 5}
    vector, unravel = mx.tree.ravel(tree)
    assert_array_equal(vector, [1, 2, 1])
    assert unravel(vector)["b"][0].dtype == "float32"
    assert_array_equal(mx.grad(lambda v: unravel(v)["a"][0].sum())(vector), [1, 1, 0])
    with pytest.raises(ValueError, match="nested in another way"):
        mx.tree.map(max, [1], [1, 2])


@pytest.mark.parametrize("transform", [mx.jit, mx.vmap, mx.jacrev])
def test_forward_mode_through_a_cast_before_a_loop(transform):
    def cubed(x):
        narrow = x.astype("float32")
        return mx.fori_loop(0, 2, lambda _, y: y * narrow, narrow)

    slopes = transform(lambda x: mx.jvp(cubed, (x,), (mnp.ones_like(x),))[1])(X)
    assert_allclose(slopes, np.diag(6 * X) if transform is mx.jacrev else 3 * X**2)


@pytest.mark.parametrize("as_block", [False, True])
def test_an_infinite_weight_of_a_dense_layer_spoils_only_its_own_row(as_block):
    W = mx.nd.array([[1, 2], [np.inf, 4]], dtype="float64")
    block = mx.gluon.nn.Dense(2, in_units=2, use_bias=False, dtype="float64")
    block.initialize(mx.init.Constant(W))
    block.hybridize()

    def layer(x):
        x = x.as_nd_ndarray()
        return block(x) if as_block else mx.nd.FullyConnected(x, W, num_hidden=2, no_bias=True)

    assert_array_equal(np.asarray(mx.jacrev(layer)(X[None])).ravel()[:2], [1, 2])
