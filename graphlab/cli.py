"""The `graphlab` command. A subcommand is a function that declares its options, and one to run."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import graphlab as mx
from graphlab.errors import ArgumentError, MXNetError
from graphlab.formats.attributes import read_shape
from graphlab.formats.table import format_table, printable
from graphlab.ops import reference
from graphlab.symbol.cost import read_bytes


def _summary_options(parser: ArgumentParser) -> None:
    _model_options(parser)
    parser.add_argument(
        "--memory",
        type=_usage(read_bytes),
        metavar="BYTES",
        help="find the largest size that fits in this much, such as 8GiB",
    )


def _summary(args: Namespace) -> None:
    mx.viz.print_summary(mx.sym.load(args.model), args.shape, memory=args.memory)


def _viz_options(parser: ArgumentParser) -> None:
    _model_options(parser)
    parser.add_argument(
        "-o",
        "--out",
        required=True,
        metavar="FILE",
        help="the file to write: .html, .svg, .png, .pdf, .dot or .mmd",
    )
    parser.add_argument("--backward", action="store_true", help="draw the gradient too")


def _viz(args: Namespace) -> None:
    view = "gradient" if args.backward else None
    mx.viz.export(mx.sym.load(args.model), args.out, shape=args.shape, view=view)


def _ops_options(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("name", nargs="?", metavar="NAME", help="such as linalg.potrf")
    choice.add_argument("--markdown", action="store_true", help="print the whole reference")


def _ops(args: Namespace) -> None:
    if args.markdown:
        print(reference.markdown(), end="")
    elif args.name is not None:
        op = mx.ops.get(re.sub(r"^(mx\.)?(sym\.|nd\.)?", "", args.name))
        print(f"{op.name}\n\n{reference.contract(op)}")
    else:
        ops = sorted(reference.all_ops(), key=lambda op: (op.title[0] == "_", op.title.lower()))
        rows = [[op.title, reference.headline(op)] for op in ops]
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        for line in format_table(rows, "<<").splitlines():
            print(line if len(line) <= width else f"{line[: width - 3]}...")


def _demo_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        default=Path("demo-output"),
        metavar="FOLDER",
        help="where the page and the picture go (default: %(default)s)",
    )


def _demo(args: Namespace) -> None:
    from graphlab.demo import run  # SciPy's optimisers are slow to import

    run.main(args.out)


_COMMANDS = {
    "summary": ("print a model's layers, parameters, flops and memory", _summary_options, _summary),
    "viz": ("draw a model", _viz_options, _viz),
    "ops": ("list the ops, or show the contract of one", _ops_options, _ops),
    "demo": ("fit a Gaussian process to the Mauna Loa CO2 series", _demo_options, _demo),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and give the exit status: 1 if it fails, and 2 for bad usage."""
    parser = _Parser(prog="graphlab", description="Inspect and draw operator graphs.")
    parser.add_argument("--version", action="version", version=f"graphlab {mx.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, add_options, run) in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{name}: {purpose}")
        add_options(command)
        command.set_defaults(run=run)
    args = parser.parse_args(argv)
    with contextlib.suppress(AttributeError):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MXNetError, OSError) as error:
        print(f"graphlab: {_one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see '{self.prog} --help')\n")


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    return printable(re.sub(r"\n\s*", "; ", str(error)))


def _model_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL-symbol.json", help="a saved Symbol")
    parser.add_argument(
        "--shape",
        action=_Collect,
        type=_usage(_read_shape),
        metavar="NAME=SIZES",
        help="an input's shape, such as data=N,3,224,224; repeat it for each input",
    )
    parser.add_argument(
        "--size",
        action=_Collect,
        dest="shape",
        type=_usage(_read_size),
        metavar="NAME=VALUE",
        help="a value for a named size, such as N=32",
    )


class _Collect(argparse.Action):
    """Gathers pairs into a dict."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, pair: Any, option_string: str | None = None
    ) -> None:
        found = getattr(args, self.dest) or {}
        if pair[0] in found:
            parser.error(f"{pair[0]!r} is given twice")
        setattr(args, self.dest, found | dict([pair]))


def _usage(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Make a reader's errors into errors of usage."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except MXNetError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _read_shape(text: str) -> tuple[str, Any]:
    name, _, sizes = text.rpartition("=")
    # `1x3x8x8` is how drawings write shapes, and `Nx784` would be read as one name.
    if not name or not sizes.strip() or re.search(r"(\d|\b[A-Z])x\d", sizes):
        raise ArgumentError(f"write a shape as in data=N,3,224,224, not {text!r}")
    return name, read_shape(f"the shape of {name!r}", sizes)


def _read_size(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(\w+)=([0-9]{1,18})", text)):
        raise ArgumentError(f"write a size as in N=32, not {text!r}")
    return match[1], int(match[2])
