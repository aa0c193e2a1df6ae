"""The README, the pages under docs/ and the examples all run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED_ELSEWHERE = {"resnet18.py", "train_distributed.py"}  # they need the network, or MPI
EXAMPLES = [p for p in sorted(ROOT.glob("examples/*.py")) if p.name not in TESTED_ELSEWHERE]


def run_script(path, folder):
    done = subprocess.run([sys.executable, path], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / link).exists()
    # A process of its own, because a page may register ops or change global modes.
    (tmp_path / "page.py").write_text("\n".join(BLOCK.findall(text)), encoding="utf-8")
    run_script(tmp_path / "page.py", tmp_path)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_example(path, tmp_path):
    assert run_script(path, tmp_path)
