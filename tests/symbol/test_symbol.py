import copy
import inspect
import json
import pickle
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx
from tests.graphs import evaluate

S = mx.sym
x, y = S.var("x"), S.var("y")


def test_missing_inputs_become_variables():
    net = S.FullyConnected(S.FullyConnected(data=x, num_hidden=3, name="a"), y, None, 2, name="b")
    assert net.list_arguments() == ["x", "a_weight", "a_bias", "y", "b_bias"]
    assert (net.name, net.list_outputs(), net.attr("num_hidden")) == ("b", ["b_output"], "2")
    assert net.list_auxiliary_states() == []


def test_groups_and_outputs():
    group = S.Group([x, S.split(y, num_outputs=2, name="s")])
    assert group.list_outputs() == ["x", "s_output0", "s_output1"]
    assert (group.name, len(group), group["s_output1"].name, len(group[1:])) == (None, 3, "s", 2)
    with pytest.raises(TypeError, match="one output"):
        S.exp(group)
    with pytest.raises(TypeError, match="truth"):
        bool(x)


def test_composition_leaves_the_original_alone():
    head = S.square(x) + 1
    assert_array_equal(evaluate(head(x=y * 2), y=np.array([3.0])), [37])
    assert head.list_arguments() == ["x"]


def test_variables_of_one_name_are_one_argument():
    assert_array_equal(evaluate(S.var("x") * S.var("x"), x=np.array([3.0])), [9])


def test_operators_build_mxnets_nodes():
    nodes = json.loads((np.float32(2) / (1 - x**y) @ (x * y)).tojson())["nodes"]
    ops = [node["op"] for node in nodes if node["op"] != "null"]
    assert ops == ["_power", "_rminus_scalar", "_rdiv_scalar", "elemwise_mul", "_npi_matmul"]


def test_functions_have_signatures_and_docstrings():
    for module in (S, mx.nd):
        parameters = inspect.signature(module.linalg.trsm).parameters
        assert list(parameters)[:6] == ["A", "B", "transpose", "rightside", "lower", "alpha"]
        assert "op(A) X = alpha B" in module.linalg_trsm.__doc__
    for module in (S, S.linalg, S.np, mx.nd, mx.np):
        functions = [f for name in dir(module) if inspect.isfunction(f := getattr(module, name))]
        assert all(f.__doc__ for f in functions if f.__name__[-1] != "_")
    assert list(inspect.signature(mx.np.tensordot).parameters)[:3] == ["a", "b", "axes"]


def test_the_registry_shows_each_contract():
    assert {"_np_dot", "_linalg_potrf", "FullyConnected"} <= set(mx.ops.list_ops())
    op = mx.ops.get("_linalg_gemm")
    assert (op.FInplaceOption, set(op.FCompute)) == ([(2, 0)], {"cpu", "gpu"})
    with pytest.raises(ValueError, match="did you mean"):
        mx.ops.get("linalg.potfr")


def test_symbols_pickle():
    net = S.exp(S.var("x", shape=("N",))).as_np_ndarray()
    assert pickle.loads(pickle.dumps(net)).tojson() == net.tojson()


def test_internals_children_and_renaming():
    net = S.relu(S.FullyConnected(x, num_hidden=2, no_bias=True, name="fc"), name="act")
    assert net.get_internals().list_outputs() == ["x", "fc_weight", "fc_output", "act_output"]
    assert net.get_children().get_children().list_outputs() == ["x", "fc_weight"]
    assert x.get_children() is None
    assert net(x=y, name="other").list_outputs() == ["other_output"]
    assert copy.deepcopy(net).tojson() == net.tojson()
    with pytest.raises(mx.base.NotImplementedForSymbol):
        net.asnumpy()


def test_scopes_name_and_annotate_nodes():
    with mx.name.Prefix("net_"), mx.AttrScope(__stage__="one", group="a"):
        data = S.var("data", attr={"group": "b", "dtype": "text"}, lr_mult=2)
        with mx.AttrScope(__stage__="two"):
            net = S.FullyConnected(data, num_hidden=2, wd_mult=0)
    assert net.list_arguments()[1] == "net_fullyconnected0_weight"
    found = S.load_json(net.tojson()).attr_dict()
    assert found["data"] == {
        "__stage__": "one",
        "group": "b",
        "dtype": "text",
        "lr_mult": "2",
        "__lr_mult__": "2",
    }
    assert found["net_fullyconnected0_bias"]["__stage__"] == "two"
    assert (net.attr("group"), net.attr("wd_mult"), S.exp(x).list_attr()) == ("a", "0", {})


def test_submodules_import_under_both_names():
    for short, long in [("nd", "ndarray"), ("sym.np", "symbol.numpy"), ("visualization", "viz")]:
        assert import_module(f"graphlab.{short}") is import_module(f"graphlab.{long}")


@pytest.mark.parametrize(
    "ask",
    [
        lambda: mx.gluon.model_zoo,
        lambda: import_module("graphlab.gluon.model_zoo"),
        lambda: mx.nd.sparse,
        lambda: mx.nd.ones(2).tostype("csr"),
        lambda: S.var("w", stype="row_sparse"),
        lambda: mx.rnn,
        lambda: S.ROIPooling,
        lambda: mx.nd.contrib.box_nms,
    ],
)
def test_what_is_out_of_scope_says_so(ask):
    with pytest.raises(mx.MXNetError, match=r"out of graphlab's scope; see docs/from-mxnet\.md"):
        ask()


def test_numpy_linalg_gives_named_tuples():
    A = mx.np.array([[2.0, 0], [0, -3]])
    assert mx.np.linalg.slogdet(A).sign == -1
    assert_array_equal(mx.np.linalg.eigh(A).eigenvalues, [-3, 2])
    assert_array_equal(mx.jit(mx.np.linalg.svd)(A).S, [3, 2])
    assert isinstance(mx.np.linalg.polar(A), tuple)
    assert_array_equal(S.full((2,), 3).eval()[0], [3, 3])
