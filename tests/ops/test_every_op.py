import pytest

import graphlab as mx


@pytest.mark.parametrize("name", mx.ops.list_ops())
def test_op_keeps_its_promises(name, ctx):
    mx.test_utils.check_op(name, ctx)


def test_no_op_lacks_a_gradient():
    """`check_op` lets an op go without one. An op whose gradient is zero says `constant=True`."""
    ops = map(mx.ops.get, mx.ops.list_ops())
    missing = [op for op in ops if not (op.has_gradient_rule or op.body) and takes_floats(op)]
    assert [op.name for op in missing] == ["_gl_custom_backward"]


def takes_floats(op):
    return any(domain.tangent for sample in op.samples for domain in sample.inputs)
