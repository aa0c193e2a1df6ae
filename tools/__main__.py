"""Rewrite every generated file, and say how the public API has changed."""

import importlib

from graphlab._names import index as old_index
from tools import index

index.FILE.write_text(index.text(), encoding="utf-8", newline="\n")
importlib.reload(old_index)  # which the others need as they load

from graphlab.cli import reference  # noqa: E402
from tools import stubs, surface  # noqa: E402

for path in stubs.existing():
    path.unlink()
listing = surface.text()
print(surface.changes(surface.FILE.read_text(encoding="utf-8"), listing), end="")
pages = {surface.FILE: listing, surface.FILE.with_name("ops.md"): reference.markdown()}
for path, text in (stubs.files() | pages).items():
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
