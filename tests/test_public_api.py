"""What users may rely on, and what their editors see of it."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import graphlab as mx
from tools import surface

ROOT = Path(__file__).parents[1]


def test_the_listing_and_the_stubs_are_fresh():
    # In a process of its own, where no test has registered an op.
    script = """if True:
        from tools import stubs, surface
        print(surface.changes(surface.FILE.read_text("utf-8"), surface.text()), end="")
        found = {path: path.read_text("utf-8") for path in stubs.existing()}
        for path in {path for path, _ in found.items() ^ stubs.files().items()}:
            print("stale:", path.name)
    """
    report = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    if report:
        pytest.fail(f"{report}If that is meant, run: make generate", pytrace=False)


def test_modules_show_their_public_names_alone():
    for module in surface.modules():
        starred = {}
        exec(f"from {module.__name__} import *", starred)
        shown = sorted(starred.keys() - {"__builtins__"})
        assert shown == sorted(module.__all__) == [n for n in dir(module) if n != "__version__"]
        assert not any(name.startswith("_") for name in shown)
    assert {"dot", "NDArray", "sgd_update", "linalg"} <= set(dir(mx.nd))
    assert not {"tape", "state", "generated"} & set(dir(mx.nd))


def test_a_new_op_is_listed(own_ops):
    @mx.ops.composite("listed_twice")
    def listed_twice(x):
        return x + x

    assert "listed_twice" in mx.sym.__all__
    assert "listed_twice" in dir(mx.nd)
    assert "listed_twice" in dir(mx.sym.var("x"))
    assert "listed_twice" not in dir(mx.np.ones(1))


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ("mx.f(a, b=1, *, c=2)", ""),
        ("mx.f(a, b=1, *, c=2)\nmx.g()", "adds"),
        ("mx.f(a, b=1, d=None, *, e=0, c=2, **more)", "adds"),
        ("mx.g(a, b=1, *, c=2)", "BREAKS"),
        ("mx.f(a, d=0, b=1, *, c=2)", "BREAKS"),
        ("mx.f(a, b=1, *, c=2, d)", "BREAKS"),
        ("mx.f(a, b=0, *, c=2)", "BREAKS"),
        ("mx.f(a, *, b=1, c=2)", "BREAKS"),
        ("mx.f(x, b=1, *, c=2)", "BREAKS"),
        ("mx.f", "BREAKS"),
    ],
)
def test_a_break_is_told_from_an_addition(new, verdict):
    report = surface.changes("mx.f(a, b=1, *, c=2)", new)
    assert report.startswith(f"This {verdict}") if verdict else report == ""


def test_the_program_that_mypy_checks_is_right():
    runpy.run_module("tests.typed_program")
