import importlib
import sys

import numpy as np
import onnx
import pytest

import graphlab as mx

sym = mx.sym


@pytest.fixture
def model(rng):
    x = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=2, name="conv")
    x = sym.Pooling(sym.Dropout(sym.BatchNorm(x, name="bn")), global_pool=True)
    net = sym.SoftmaxOutput(sym.FullyConnected(x, num_hidden=3, name="fc"), name="softmax")
    executor = net.simple_bind(mx.cpu(), data=(2, 1, 5, 6), grad_req="null")
    for array in executor.arg_arrays + executor.aux_arrays:
        array[:] = rng.uniform(0.5, 1.5, array.shape)
    args = {k: v for k, v in executor.arg_dict.items() if k not in ("data", "softmax_label")}
    return net, args, executor.aux_dict, executor


def shapes(values):
    return {value.name: value.shape for value in values}


def test_checkpoint_files(model, exported, tmp_path):
    net, args, aux, executor = model
    mx.model.save_checkpoint(tmp_path / "net", 3, net, args, aux)
    files = tmp_path / "net-symbol.json", tmp_path / "net-0003.params"
    session = exported(*files, [("N", 1, "H", "W")], np.float32, run_shape_inference=True)
    assert shapes(session.get_inputs()) == {"data": ["N", 1, "H", "W"]}
    assert shapes(session.get_outputs()) == {"softmax": ["N", 3]}
    (result,) = session.run(None, {"data": executor.arg_dict["data"].asnumpy()})
    np.testing.assert_allclose(result, executor.forward()[0].asnumpy(), atol=1e-5)

    saved = onnx.load(tmp_path / "m.onnx")
    assert saved.opset_import[0].version == mx.onnx.OPSET == 18
    assert {"Conv", "BatchNormalization", "Gemm", "Softmax"} < {n.op_type for n in saved.graph.node}


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"input_shape": [(2, 1, 5, 6)], "input_type": [np.float32]}, [2, 1, 5, 6]),
        ({"in_shapes": [(2, 1, 5, 6)], "dynamic": True}, ["data_0", 1, "data_2", "data_3"]),
        ({"dynamic": True, "dynamic_input_shapes": [(None, 1, 5, 6)]}, ["data_0", 1, 5, 6]),
        ({}, ["data_0", 1, "data_2", "data_3"]),
    ],
)
def test_ways_to_give_shapes(model, exported, options, shape):
    assert shapes(exported(model[0], model[1:3], **options).get_inputs()) == {"data": shape}


def test_a_size_that_is_only_part_of_an_axis(exported):
    session = exported(sym.var("x", shape=("2*N + 1",)) * mx.Dim("N"), {})
    assert session.run(None, {"x": np.ones(7, "float32")})[0].tolist() == [3] * 7


def test_a_size_that_no_axis_gives(exported):
    with pytest.raises(mx.ShapeError, match="no axis of an input gives a value to M"):
        exported(sym.var("x", shape=(2,)) * mx.Dim("M"), {})


def test_a_label_that_is_also_data_stays(exported):
    x, y = sym.var("x"), sym.var("y")
    heads = sym.LogisticRegressionOutput(x, y * 2), sym.LinearRegressionOutput(y, sym.var("z"))
    assert list(shapes(exported(sym.Group(heads), {}, [(2, 3)] * 2).get_inputs())) == ["x", "y"]


def test_outputs_that_are_inputs_or_repeat(exported):
    x = sym.var("x")
    y = sym.negative(x, name="y")
    results = exported(sym.Group([x, y, y]), {}, [(1,)]).run(None, {"x": np.ones(1, "float32")})
    assert [result.item() for result in results] == [1, -1, -1]


def test_dropout_that_is_always_on(exported):
    session = exported(sym.Dropout(sym.var("x"), mode="always", axes=(0,)), {}, [(2, 200)])
    (result,) = session.run(None, {"x": np.ones((2, 200), "float32")})
    assert set(result[0]) == {0, 2}
    assert (result[0] == result[1]).all()


def test_one_error_names_every_op_and_the_old_file_stays(exported, tmp_path):
    (tmp_path / "m.onnx").write_text("old")
    net = sym.gammaln(
        sym.exp(sym.linalg.potrf(sym.gamma(sym.var("x"), name="g"), name="L")), name="e"
    )
    with pytest.raises(mx.MXNetError, match=r"ops: gamma 'g', gammaln 'e', linalg\.potrf 'L'$"):
        exported(net, {}, [(2, 2)])
    assert (tmp_path / "m.onnx").read_text() == "old"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sym": 3}, "sym must be a path or a Symbol"),
        ({"params": {"conv_bias": [1, 2]}}, "'conv_bias' is a list"),
        ({"params": {}}, "in_shapes has 1 items for the 9 of .*conv_weight"),
        ({"in_shapes": {"date": (1, 1, 5, 5)}}, "no argument 'date', only data"),
        ({"in_shapes": [(1, 2, 5, 5)]}, "Convolution 'conv'"),
        ({"in_types": "float64"}, "float64"),
    ],
)
def test_bad_arguments(model, exported, change, message):
    good = {"sym": model[0], "params": model[1:3], "in_shapes": [(1, 1, 5, 5)]}
    with pytest.raises(mx.MXNetError, match=message):
        exported(**good | change)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(mx.MXNetError, match="extra 'onnx'"):
        mx.onnx.export_model(sym.var("x"), {})


def test_mxnets_other_name():
    assert mx.contrib.onnx is importlib.import_module("graphlab.contrib.onnx") is mx.onnx
