import gc
import json
import traceback
import weakref

import numpy as np
import pytest

import graphlab as mx
from graphlab.ndarray.custom import classes

ONES = np.ones(3, np.float32)


@pytest.fixture(autouse=True)
def own_props():
    before = dict(classes.PROPS)
    yield
    classes.PROPS.clear()
    classes.PROPS.update(before)


def register(forward, backward=None, **methods):
    """Register "mine" from the methods of its two classes."""
    members = {"forward": forward} | ({"backward": backward} if backward else {})
    operator = type("Mine", (mx.operator.CustomOp,), members)
    methods = {"create_operator": lambda self, *_: operator(), **methods}
    mx.operator.register("mine")(type("MineProp", (mx.operator.CustomOpProp,), methods))


def identity(self, is_train, req, in_data, out_data, aux):
    self.assign(out_data[0], req[0], in_data[0])


def symbol(*inputs, **kwargs):
    return mx.sym.Custom(*(inputs or [mx.sym.var("x")]), op_type="mine", name="c", **kwargs)


def array(x, **kwargs):
    return mx.nd.Custom(x, op_type="mine", **kwargs)


class SoftmaxLoss(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        y = np.exp(in_data[0].asnumpy())
        self.assign(out_data[0], req[0], y / y.sum(1, keepdims=True))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        y = out_data[0].asnumpy()
        y[np.arange(len(y)), in_data[1].asnumpy().astype(int)] -= 1
        self.assign(in_grad[0], req[0], y)


def test_loss_head_that_infers_its_label(backend):
    register(
        None,
        list_arguments=lambda self: ["data", "label"],
        infer_shape=lambda self, shapes: ([shapes[0], (shapes[0][0],)], [shapes[0]], []),
        create_operator=lambda self, *_: SoftmaxLoss(),
    )
    net = mx.sym.load_json(symbol(mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2)).tojson())
    assert (net.list_arguments()[-1], net.list_outputs()) == ("c_label", ["c_output"])
    assert net.get_internals().list_outputs()[-2:] == ["c_label", "c_output"]
    assert net.infer_shape(x=("N", 5))[0][-1] == (mx.Dim("N"),)
    assert net.infer_shape_partial()[1] == [()]
    with pytest.raises(mx.ShapeError, match="label must match what infer_shape says"):
        net.infer_shape(x=(4, 5), c_label=(3,))
    executor = net.simple_bind(mx.cpu(), x=(4, 5), type_dict={"x": "float64"})
    executor.forward(is_train=True, c_label=np.array([0, 0, 0, 1]))
    executor.backward()
    assert executor.grad_arrays[2].asnumpy().tolist() == [-1, 1]
    assert not executor.grad_dict["c_label"].asnumpy().any()


def test_keywords_arrive_as_strings_and_are_saved_as_mxnet_does():
    seen = []
    register(identity, __init__=lambda self, size, solver="a": seen.append((size, solver)))
    node = json.loads(symbol(size=(1, 2), solver=None).tojson())["nodes"][1]
    assert node["op"] == "Custom"
    assert node["attrs"] == {"op_type": "mine", "size": "(1, 2)", "solver": "None"}
    assert array(mx.nd.ones(1), size=(1, 2), solver=None).asscalar() == 1
    assert seen == [("(1, 2)", "None")]


def register_noise(rng):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.factor = mx.nd.array(rng.standard_normal(3))
        self.assign(out_data[0], req[0], in_data[0] * self.factor)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * self.factor)

    register(forward, backward)


def test_each_eager_call_keeps_its_own_state(rng):
    register_noise(rng)
    x = mx.nd.ones(3)
    x.attach_grad()
    with mx.autograd.record():
        results = [array(x), array(x)]
    for y in results:
        y.backward()
        np.testing.assert_array_equal(x.grad.asnumpy(), y.asnumpy())


def test_nodes_are_neither_merged_nor_folded(rng, backend):
    register_noise(rng)
    ones = mx.sym.ones(3)
    executor = mx.sym.Group([symbol(ones), symbol(ones)]).bind(mx.cpu(), {})
    results = [y.asnumpy().tobytes() for _ in range(2) for y in executor.forward()]
    assert len(set(results)) == 4


def test_gradients_see_the_state_of_their_own_forward(rng, backend):
    register_noise(rng)
    net = symbol(mx.sym.var("x", shape=(3,)))
    both = mx.sym.load_json(mx.sym.Group([net, net.gradient(["x"])]).tojson())
    y, gradient = both.eval(x=mx.nd.ones(3))
    np.testing.assert_array_equal(y.asnumpy(), gradient.asnumpy())
    function = mx.value_and_grad(lambda x: array(x).sum())
    (first, gradient), (second, _) = function(ONES), function(ONES)
    np.testing.assert_allclose(first, gradient.sum(), 1e-6)
    assert first != second


def test_an_executor_keeps_one_instance_and_then_frees_it(backend):
    instances = []

    def forward(self, is_train, req, in_data, out_data, aux):
        instances.append(weakref.ref(self))
        out_data[0][:] = is_train

    register(forward)
    executor = symbol().simple_bind(mx.cpu(), "null", x=(1,))
    assert [executor.forward(mode)[0].asscalar() for mode in (True, False)] == [1, 0]
    assert instances[0]() is instances[1]() is not None
    del executor
    gc.collect()
    with mx.autograd.record():
        assert array(mx.nd.ones(1)).asscalar() == 1
    assert [instance() for instance in instances] == [None] * 3


def test_auxiliary_states(backend):
    def forward(self, is_train, req, in_data, out_data, aux):
        aux[0] += 1
        self.assign(out_data[0], req[0], in_data[0] * aux[0])

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * aux[0])

    register(
        forward,
        backward,
        list_auxiliary_states=lambda self: ["count"],
        infer_shape=lambda self, shapes: (shapes, shapes, [[1]]),
    )
    assert symbol().list_auxiliary_states() == ["c_count"]
    executor = symbol().simple_bind(mx.cpu(), x=(3,))
    assert [executor.forward(x=ONES)[0].asnumpy()[0] for _ in range(2)] == [1, 2]
    executor.backward()
    assert executor.grad_dict["x"].asnumpy()[0] == executor.aux_dict["c_count"].asscalar() == 2
    count = mx.nd.zeros(1)
    array(mx.nd.ones(3), count=count)
    assert count.asscalar() == 1


def test_several_outputs_pass_check_op():
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * in_data[1])
        self.assign(out_data[1], req[1], mx.nd.sin(in_data[0]))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * in_data[1])
        if req[0] != "null":
            self.assign(in_grad[0], "add", out_grad[1] * mx.nd.cos(in_data[0]))
        self.assign(in_grad[1], req[1], out_grad[0] * in_data[0])

    register(forward, backward, list_arguments=lambda _: "ab", list_outputs=lambda _: "yz")
    mx.test_utils.check_op("Custom", samples=[mx.ops.sample((3,), (3,), op_type="mine")])
    out = [mx.nd.zeros(1), mx.nd.zeros(1)]
    assert array(mx.nd.full(1, 2), b=mx.nd.full(1, 3), out=out) is out
    assert out[0].asscalar() == 6


def test_an_op_without_inputs():
    register(
        lambda self, is_train, req, in_data, out_data, aux: self.assign(out_data[0], req[0], 7),
        list_arguments=lambda self: [],
        infer_shape=lambda self, shapes: ([], [(2,)]),
    )
    assert mx.nd.Custom(op_type="mine").asnumpy().tolist() == [7, 7]
    assert mx.sym.Custom(op_type="mine").eval()[0].asnumpy().tolist() == [7, 7]


def test_registering_again_takes_effect():
    register(identity)
    assert array(mx.nd.ones(1)).shape == (1,)
    register(identity, infer_shape=lambda self, shapes: (shapes, [(4,)], []))
    assert array(mx.nd.ones(1)).shape == (4,)


@pytest.mark.parametrize("method", ["forward", "backward", "infer_shape", "create_operator"])
def test_exceptions_keep_their_traceback(method, backend):
    def culprit(*_):
        raise KeyError("mine")

    register(**{"forward": identity, method: culprit})
    with pytest.raises(KeyError, match="mine") as caught:
        executor = symbol().simple_bind(mx.cpu(), x=(3,))
        executor.forward(is_train=True)
        executor.backward()
    assert traceback.extract_tb(caught.tb)[-1].name == "culprit"


@pytest.mark.parametrize(
    ("methods", "call", "message"),
    [
        ({}, lambda x: mx.nd.Custom(x, op_type="other"), "'mine'.*not 'other'"),
        ({}, lambda x: mx.nd.Custom(x, x, op_type="mine"), "its inputs are data"),
        ({}, lambda x: mx.nd.Custom(op_type="mine"), "'data' is required"),
        ({}, lambda x: array(x, size=1), "unexpected keyword argument 'size'"),
        ({"infer_shape": lambda self, shapes: shapes}, array, "infer_shape must return lists"),
        ({"infer_type": lambda self, types: (["int8"], types)}, array, "infer_type says int8"),
        ({"create_operator": lambda *_: None}, array, "must return a CustomOp"),
        ({}, mx.grad(lambda x: array(x).sum()), "defines no backward"),
        ({}, mx.hessian(lambda x: (array(x) ** 2).sum()), "no second derivative"),
    ],
)
def test_errors(methods, call, message):
    register(identity, **methods)
    with pytest.raises(mx.MXNetError, match=message):
        call(mx.nd.ones(3))
