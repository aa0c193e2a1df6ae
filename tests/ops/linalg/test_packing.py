import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx

linalg = mx.nd.linalg


@pytest.mark.parametrize(
    ("options", "from_mxnet"),
    [
        ({}, [0, 4, 5, 8, 9, 10, 12, 13, 14, 15]),
        ({"lower": False}, [0, 1, 5, 2, 6, 10, 3, 7, 11, 15]),
        ({"offset": 1}, [1, 2, 6, 3, 7, 11]),
        ({"offset": -1, "lower": False}, [4, 8, 9, 12, 13, 14]),
    ],
)
def test_order_of_a_packed_triangle(options, from_mxnet):
    A = np.arange(16).reshape(4, 4)
    packed = linalg.extracttrian(mx.nd.array(A), **options)
    assert packed.asnumpy().tolist() == from_mxnet
    assert_array_equal(linalg.maketrian(packed, **options).asnumpy(), A * np.isin(A, from_mxnet))


@pytest.mark.parametrize("offset", [-2, 0, 1])
def test_makediag(offset):
    got = linalg.makediag(mx.nd.array([[1, np.inf]]), offset=offset)
    assert_array_equal(got.asnumpy(), [np.diag([1, np.inf], offset)])


def test_symbolic_order_survives_packing():
    N = mx.Dim("N")
    packed = mx.sym.linalg.extracttrian(mx.sym.var("A", shape=(N, N)), offset=1)
    assert mx.sym.linalg.maketrian(packed, offset=1).infer_shape()[1] == [(N, N)]


def test_length_must_be_triangular():
    with pytest.raises(mx.ShapeError, match=r"maketrian.* not 5"):
        linalg.maketrian(mx.nd.ones(5))
