import pytest

import graphlab as mx


@pytest.mark.parametrize("name", mx.ops.list_ops())
def test_op_keeps_its_promises(name, ctx):
    mx.test_utils.check_op(name, ctx)
