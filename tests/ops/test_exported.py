"""The ops of MXNet's files in NumPy mode, with the attributes that it writes."""

import json

import numpy as np
import pytest

import graphlab as mx

X = np.array([[3, -1, 2], [0.5, 4, -6]], "float32")


@pytest.mark.parametrize(
    ("op", "attrs", "wanted"),
    [
        ("_npi_rsubtract_scalar", {"scalar": "1.0", "is_int": "True"}, 1 - X),
        ("_npi_greater_scalar", {"scalar": "2.0"}, X > 2),
        ("_npi_absolute", {}, abs(X)),
        ("_npi_flip", {"axis": "None"}, np.flip(X)),
        ("_np_atleast_3d", {"num_args": "1"}, np.atleast_3d(X)),
        ("_npi_delete", {"axis": "0", "int_ind": "-1"}, np.delete(X, -1, 0)),
        ("_npi_delete", {"axis": "1", "start": "0", "stop": "3", "step": "2"}, X[:, 1:2]),
        ("_npi_percentile", {"axis": "1", "q_scalar": "30"}, np.percentile(X, 30, 1)),
        ("_npi_norm", {"axis": "(1,)", "ord": "1", "flag": "-1"}, abs(X).sum(1)),
        ("_npi_pad", {"pad_width": "((1, 0), (0, 2))"}, np.pad(X, ((1, 0), (0, 2)))),
        ("_npi_where_scalar2", {"x": "1", "y": "2"}, np.ones_like(X)),
        ("_slice_assign_scalar", {"begin": "[1]", "end": "[None]"}, X * [[1], [0]]),
    ],
)
def test_they_bind(op, attrs, wanted):
    nodes = [
        {"op": "null", "name": "x", "inputs": []},
        {"op": op, "name": "y", "attrs": attrs, "inputs": [[0, 0, 0]]},
    ]
    graph = mx.sym.load_json(json.dumps({"nodes": nodes, "heads": [[1, 0, 0]]}))
    (result,) = mx.sym.load_json(graph.tojson()).eval(x=mx.nd.array(X))
    assert result.shape == wanted.shape
    np.testing.assert_allclose(result.asnumpy(), wanted, rtol=1e-6)


def test_one_count_of_repeats_is_saved_as_a_number():
    assert '"repeats": "2"' in mx.sym.repeat(mx.sym.var("x"), repeats=2).tojson()
