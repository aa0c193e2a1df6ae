import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphlab as mx

STEPS = np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9]])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("op", "attrs", "expected"),
    [
        ("SequenceMask", {"value": -1}, [[1, 2, -1], [-1, -1, -1], [7, 8, 9]]),
        ("SequenceReverse", {}, [[2, 1, 3], [4, 5, 6], [9, 8, 7]]),
        ("SequenceLast", {}, [2, 0, 9]),
    ],
)
def test_each_sequence_has_its_own_length(op, attrs, expected, axis):
    data, lengths = mx.nd.array(STEPS if axis else STEPS.T), mx.nd.array([2, 0, 3], dtype="int32")
    out = getattr(mx.nd, op)(data, lengths, use_sequence_length=True, axis=axis, **attrs).asnumpy()
    assert_array_equal(out if axis else out.T, expected)


@pytest.mark.parametrize("op", ["SequenceLast", "SequenceReverse"])
def test_a_length_beyond_the_data_is_an_error(op):
    with pytest.raises(mx.MXNetError, match="out of range"):
        getattr(mx.nd, op)(mx.nd.array(STEPS), mx.nd.array([1, 4, 1]), use_sequence_length=True)


def test_batch_take_and_scatter_nd():
    taken = mx.nd.batch_take(mx.nd.array(STEPS), mx.nd.array([2, 0, 7], dtype="int32"))
    assert_array_equal(taken.asnumpy(), [3, 4, 9])
    scattered = mx.nd.scatter_nd(taken, mx.nd.array([[1, 0, 1], [1, 0, 1]]), shape=(2, 2))
    assert_array_equal(scattered.asnumpy(), [[4, 0], [0, 9]])
