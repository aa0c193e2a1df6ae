import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

import graphlab

PACKAGE = Path(graphlab.__file__).parent


def test_only_the_table_of_names_imports_by_string():
    """import-linter holds the layers, and cannot see such imports."""
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "_names":
            assert not re.search(r"import_module\(f?.graphlab", path.read_text(encoding="utf-8"))


def run(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).split()


def test_slow_libraries_load_only_when_needed():
    assert not {"numpy", "graphlab.ops"} & set(run("import sys, graphlab; print(*sys.modules)"))
    loaded = run("import sys, graphlab; graphlab.sym; print(*sys.modules)")
    assert "graphlab.ops" in loaded
    assert not {"llvmlite", "scipy", "numpy.random", "cupy", "networkx", "tqdm"} & set(loaded)


def test_threads_ffts_and_the_constants_of_densities_need_no_scipy(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    script = """if True:
        import sys, numpy as np, graphlab as mx
        f = mx.jit(lambda x: mx.scipy.stats.t.logpdf(mx.np.fft.rfft(x).real, 4.0).mean())
        print(f(np.zeros((64, 4096))), "scipy" in sys.modules)
    """
    value, has_scipy = run(script)
    assert (float(value), has_scipy) == (pytest.approx(math.log(3 / 8)), "False")


def test_only_drawing_needs_the_drawing_libraries():
    script = """if True:
        import sys
        sys.modules.update(graphviz=None, pygraphviz=None, networkx=None, matplotlib=None)
        import graphlab as mx
        print(all(hasattr(mx, name) for name in mx.__all__))
        mx.viz.print_summary(mx.sym.exp(mx.sym.var("x")), {"x": (2,)})
    """
    assert run(script)[0] == "True"


def test_lapack_is_reached_without_scipy_linalg_which_still_imports():
    script = """if True:
        import sys, graphlab as mx
        print(mx.nd.linalg.potrf(mx.nd.array([[4]])).asscalar(), "scipy.linalg" in sys.modules)
        import scipy.linalg.cython_lapack
        print(scipy.linalg.cholesky([[9.0]])[0, 0], bool(scipy.linalg.cython_lapack.__pyx_capi__))
    """
    assert run(script) == ["2.0", "False", "3.0", "True"]


def test_any_part_can_be_imported_first():
    script = """if True:
        import importlib, sys
        for first in "ops ndarray symbol.numpy operator autograd util np optimizer".split():
            for name in [name for name in sys.modules if name.startswith("graphlab")]:
                del sys.modules[name]
            importlib.import_module("graphlab." + first)
            print("Custom" in importlib.import_module("graphlab.ops").list_ops())
    """
    assert run(script) == ["True"] * 8


def test_threads_may_race_to_the_first_use():
    script = """if True:
        import graphlab as mx
        from concurrent.futures import ThreadPoolExecutor
        names = "nd sym np autograd grad operator cpu npx".split()
        print(*ThreadPoolExecutor(8).map(lambda name: bool(dir(getattr(mx, name))), names))
    """
    assert run(script) == ["True"] * 8


def test_every_public_name_is_listed():
    assert {"sym", "optimizer", "jit"} <= set(graphlab.__all__) <= set(dir(graphlab))
    assert all(hasattr(graphlab, name) for name in graphlab.__all__)
