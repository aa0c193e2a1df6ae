"""Tools for testing ops and graphs."""

from graphlab.test_utils.op_check import check_op

__all__ = ["check_op"]
