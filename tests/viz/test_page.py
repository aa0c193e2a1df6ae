"""The page, in headless Chromium. One browser runs drive_page.js; the tests read its report."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import graphlab as mx

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def page_of(graph, folder):
    mx.viz.export(graph, folder / "page.html", view="written")
    return (folder / "page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def seen(executor, awkward, tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    folder = tmp_path_factory.mktemp("pages")
    large = mx.sym.var("x")
    for index in range(999):
        large = mx.sym.sin(large, name=f"n{index}")
    pages = {
        "small": page_of(executor, folder),
        # Without its policy, which would hide a failure to escape.
        "awkward": page_of(awkward, folder).replace("Content-Security-Policy", "none"),
        "large": page_of(large, folder),
    }
    frames = "".join(
        f'<iframe id="{name}" width="1200" height="800" srcdoc="{html.escape(text)}"></iframe>'
        for name, text in pages.items()
    )
    script = Path(__file__).with_name("drive_page.js").read_text(encoding="utf-8")
    driver = folder / "driver.html"
    driver.write_text(f'<meta charset="utf-8"><script>{script}</script>{frames}', encoding="utf-8")
    command = [
        CHROMIUM,
        *FLAGS,
        f"--user-data-dir={folder / 'user'}",
        "--dump-dom",
        driver.as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300)
    report = json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
    assert "error" not in report, report["error"]
    return report


def test_search_and_click(seen):
    assert seen["matches"] == 1
    assert all(fact in seen["clicked"] for fact in ("_linalg_potrf", "A: K", "20x20 float32"))


def test_zoom_and_pan(seen):
    before, zoomed, dragged, fitted = seen["places"].values()
    assert zoomed["width"] > 1.5 * before["width"]
    assert (zoomed["x"], zoomed["y"]) == pytest.approx((before["x"], before["y"]), abs=2)
    assert dragged == pytest.approx({**zoomed, "x": zoomed["x"] + 40}, abs=0.1)
    assert fitted == pytest.approx(before, abs=0.1)


def test_the_selection_follows_through_the_views(seen):
    assert seen["gradient"]["related"] > 1
    assert "∇ L" in seen["gradient"]["panel"]
    assert "fused 0" in seen["optimised"]["picture"]
    assert "Arena" in seen["memory"]["picture"]
    assert "1,600 bytes" in seen["memory"]["panel"]


def test_names_are_text(seen, awkward_names):
    assert seen["injected"] == [False, 0, 2]
    assert len(seen["names"]) > len(awkward_names)
    assert all(name in panel for name, panel in zip(awkward_names, seen["names"], strict=False))


def test_a_thousand_nodes(seen):
    panel, place, stage = seen["found"].values()
    assert seen["boxes"] == 1000
    assert "n777" in panel
    assert place["width"] > 40
    assert (place["x"], place["y"]) == pytest.approx((stage["x"], stage["y"]), abs=2)


def test_a_missing_view_says_why(seen):
    assert "needs sizes for 'x'" in seen["missing"]


def test_the_page_refers_to_no_other_file(tmp_path):
    page = page_of(mx.sym.sin(mx.sym.var("x")), tmp_path)
    assert not re.search(r"\b(src|href)=|url\(|@import|fetch\(", page)
