"""From a typed graph to a program, which runs on raw buffers: schedule, plan and back ends.

`compile.py` is the way in. It imports `passes` and what lies below, and knows no array class.
"""

from typing import TYPE_CHECKING, Any

from graphlab._names import defer_modules
from graphlab.ir.compute import KERNEL_RUNNERS

if TYPE_CHECKING:  # MXNet programs look for it here, so `_names` has a row for it
    from graphlab.symbol.executor import Executor

__all__ = ["Executor"]

defer_modules(__name__)


def _run_on_gpu(*args: Any, **kwargs: Any) -> None:
    from graphlab.executor.cuda.eager import run_kernel  # which few programs need

    run_kernel(*args, **kwargs)


KERNEL_RUNNERS["gpu"] = _run_on_gpu
