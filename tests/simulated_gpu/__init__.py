"""Two GPUs made of host memory, underneath the installed CuPy.

CuPy itself is real, so it refuses what it refuses on a GPU. What is replaced lies below it: the
CUDA runtime and driver (`runtime`), NVRTC, whose sources g++ compiles instead (`compiler`), and
cuBLAS and cuSOLVER (`libraries`). Nothing here says anything of timing, or of NVIDIA's own code.

    pytest --simulate-gpu tests/executor/cuda
    python -m tests.simulated_gpu SCRIPT [ARGUMENT...]
"""

import functools
import importlib.util
import shutil
import subprocess
import sys


@functools.cache
def whats_missing():
    """What the simulation needs and this machine lacks, if anything."""
    for package in ("cupy", "nvmath"):
        if not importlib.util.find_spec(package):
            return package
    if sys.platform != "linux":
        return "Linux"
    version = shutil.which("g++") and subprocess.check_output(["g++", "-dumpversion"], text=True)
    return None if version and int(version.split(".")[0]) >= 12 else "g++ 12, for _Float16"


def is_installed():
    return f"{__name__}.runtime" in sys.modules


def install():
    """Call this once, before anything imports CuPy."""
    assert "cupy" not in sys.modules, "CuPy has already linked itself to the real runtime"
    from tests.simulated_gpu import libraries, runtime

    runtime.install()
    libraries.install()
