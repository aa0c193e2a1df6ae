import pytest

import graphlab as mx


@pytest.mark.parametrize("name", mx.ops.list_ops())
def test_op_keeps_its_promises(name, ctx):
    mx.test_utils.check_op(name, ctx)


def test_every_function_has_a_gradient():
    """`check_op` lets an op go without one. An op whose gradient is zero says `constant=True`."""
    ops = [op for op in map(mx.ops.get, mx.ops.list_ops()) if op.paths and op.signature.inputs]
    assert [op.name for op in ops if not (op.has_gradient_rule or op.body)] == []
