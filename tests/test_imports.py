import ast
import subprocess
import sys
from pathlib import Path

import graphlab

PACKAGE = Path(graphlab.__file__).parent
LAYERS = ["errors", "context", "blas", "ir", "ops", "passes", "executor formats"]
"""Lowest first. The front ends, and what is built on them, come above all of these."""
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_go_one_way():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for top, *rest in imports(path):
            assert top != "llvmlite" or parts[:2] == ("executor", "native"), path
            if top == "graphlab" and parts[0] in LEVELS:
                assert LEVELS.get(rest[0], len(LAYERS)) <= LEVELS[parts[0]], (path, rest)


def test_slow_libraries_load_only_when_needed():
    script = "import sys, graphlab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "graphlab.ops" in loaded
    assert not {"llvmlite", "scipy.linalg", "cupy", "networkx", "tqdm"} & set(loaded)
