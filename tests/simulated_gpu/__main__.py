"""Run a script on the simulated GPUs."""

import runpy
import sys
from pathlib import Path

from tests import simulated_gpu

simulated_gpu.install()
del sys.argv[0]
sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    simulated_gpu.runtime.raise_faults()
