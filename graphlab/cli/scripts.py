"""Running a script that was written for MXNet, as it is."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from graphlab._names import import_path


class _Impostor(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers the import of `mxnet`, or of a part of it, with graphlab's module."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_ours = fullname.partition(".")[0] == "mxnet"
        return importlib.util.spec_from_loader(fullname, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = import_path(name.partition(".")[2])


def run(script: str, arguments: Sequence[str]) -> None:
    """Do what `python SCRIPT ARG...` does, with graphlab in place of MXNet."""
    open(script, "rb").close()  # a missing script is the command's error, not the script's
    sys.meta_path.insert(0, _Impostor())
    sys.argv = [script, *arguments]
    sys.path.insert(0, str(Path(script).resolve().parent))
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        raise SystemExit(1) from None
