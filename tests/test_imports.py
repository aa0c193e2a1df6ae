import math
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import graphlab
from graphlab._tuples import NamedTuple
from graphlab.passes.rewrites import RULES
from tools import index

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


def test_the_index_is_fresh():
    assert index.text() == index.FILE.read_text(encoding="utf-8"), "run: make generate"


def test_a_plain_bind_loads_no_part_that_it_does_not_use():
    script = """if True:
        import sys, graphlab as mx
        x = mx.sym.var("x")
        executor = mx.sym.sum(mx.sym.tanh(mx.sym.dot(x, x))).simple_bind(mx.cpu(), x=(8, 8))
        executor.forward(is_train=True), executor.backward()
        dir(mx.sym), dir(mx.nd)
        print(*(name[9:] for name in sys.modules if name.startswith("graphlab.")))
    """
    loaded = run(script)
    unused = (
        "ops.control.scan ops.fft ops.linalg.cholesky ops.linalg.svd ops.nn.pooling"
        " passes.hoist passes.limits executor.guarded executor.rematerialize executor.small.library"
        " executor.native.machine formats.symbol_json ndarray.custom symbol.cost ops.random.draws"
    )
    assert not set(unused.split()) & set(loaded)
    assert len(loaded) < 190


def test_an_op_is_whole_once_its_own_module_is_loaded():
    """No other module may give it a rule, since that one might never load."""
    script = """if True:
        import importlib._bootstrap as importer, sys
        from graphlab._names import index
        from graphlab.ir.registry import OPS

        def contract(op):
            parts = vars(op) | vars(op.effects) | vars(op.derivative) | op.derivative.rules
            return {key: id(part) for key, part in parts.items()}

        def noting(spec, load=importer._load_unlocked):
            module = load(spec)
            for name in index.OPS.get(spec.name.removeprefix("graphlab."), "").split():
                early[name] = contract(OPS._declared[name])
            return module

        early, importer._load_unlocked = {}, noting
        ops = {name: OPS[name] for name in reversed(list(OPS))}
        print(*(name for name, op in ops.items() if contract(op) != early[name]))
    """
    assert run(script) == []


def test_rewrites_name_ops_that_exist():
    assert set(RULES) <= set(graphlab.ops.list_ops())


def test_a_name_is_taken_before_its_module_is_loaded():
    script = """if True:
        import graphlab as mx
        for name in "Custom _linalg_syevd a|np.fft.rfft a|np.einsum a|npx.save cost".split():
            try:
                mx.ops.composite(name)(lambda x: x)
            except mx.MXNetError as error:
                print("exists already" in str(error))
    """
    assert run(script) == ["True"] * 6


def test_threads_may_race_to_the_ops():
    script = """if True:
        import sys, graphlab as mx
        from concurrent.futures import ThreadPoolExecutor
        from graphlab.ir.registry import OPS
        sys.setswitchinterval(1e-5)
        names = sorted(OPS, key=hash)
        def rules(name):
            return OPS[name].has_gradient_rule, len(OPS[name].derivative.rules)
        print(list(ThreadPoolExecutor(8).map(rules, names)) == list(map(rules, names)))
    """
    assert run(script) == ["True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_can_load_what_another_thread_was_loading():
    script = """if True:
        import os, signal, threading, warnings, graphlab as mx
        warnings.simplefilter("ignore")
        mx.sym
        threading.Thread(target=mx.ops.list_ops).start()
        for _ in range(3):
            if not os.fork():
                signal.alarm(30)
                os._exit("_linalg_syevd" not in mx.ops.list_ops())
        print(*(os.wait()[1] for _ in range(3)))
    """
    assert run(script) == ["0"] * 3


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


class Pair(NamedTuple):
    """Two things."""

    first: "int"
    second: "str" = "none"

    @property
    def text(self):
        return f"{self.first} {self.second}"


def test_the_quick_named_tuple_is_like_pythons():
    pair = pickle.loads(pickle.dumps(Pair(1)._replace(first=2)))
    assert (pair, pair.text, type(pair)) == ((2, "none"), "2 none", Pair)
    assert (Pair.__doc__, repr(pair)) == ("Two things.", "Pair(first=2, second='none')")
