"""Tools for testing ops and graphs: `check_op`, and MXNet's helpers.

It imports the front ends and what lies below.
"""

from graphlab.frontend.util import use_np
from graphlab.ir.samples import (
    distinct_eigenvalues,
    distinct_singular_values,
    of_rank,
    positive_definite,
    symmetric,
    triangular,
)
from graphlab.test_utils.comparison import (
    almost_equal,
    assert_allclose,
    assert_almost_equal,
    assert_almost_equal_ignore_nan,
    assert_exception,
    same,
)
from graphlab.test_utils.data import (
    np_reduce,
    rand_ndarray,
    rand_shape_2d,
    rand_shape_3d,
    rand_shape_nd,
    random_arrays,
    random_sample,
)
from graphlab.test_utils.op_check import check_op
from graphlab.test_utils.settings import (
    default_atols,
    default_context,
    default_dtype,
    default_numeric_eps,
    default_rtols,
    discard_stderr,
    environment,
    list_gpus,
    set_default_context,
)
from graphlab.test_utils.symbols import (
    check_consistency,
    check_numeric_gradient,
    check_symbolic_backward,
    check_symbolic_forward,
    numeric_grad,
)

__all__ = [
    "almost_equal",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_exception",
    "check_consistency",
    "check_numeric_gradient",
    "check_op",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "default_atols",
    "default_context",
    "default_dtype",
    "default_numeric_eps",
    "default_rtols",
    "discard_stderr",
    "distinct_eigenvalues",
    "distinct_singular_values",
    "environment",
    "list_gpus",
    "np_reduce",
    "numeric_grad",
    "of_rank",
    "positive_definite",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "random_arrays",
    "random_sample",
    "same",
    "set_default_context",
    "symmetric",
    "triangular",
    "use_np",
]
