import inspect
import json
import pickle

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
