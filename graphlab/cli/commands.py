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
from graphlab.cli import models, reference, scripts
from graphlab.errors import ArgumentError, MXNetError
from graphlab.formats.attributes import read_shape
from graphlab.formats.table import format_table, printable
from graphlab.symbol.binding import read_bytes


def _summary_options(parser: ArgumentParser) -> None:
    _model_options(parser)
    parser.add_argument(
        "--memory",
        type=_usage(read_bytes),
        metavar="BYTES",
        help="find the largest size that fits in this much, such as 8GiB",
    )


def _summary(args: Namespace) -> None:
    mx.viz.print_summary(_load(args), args.shape, memory=args.memory)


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
    mx.viz.export(_load(args), args.out, shape=args.shape, view=view)


def _run_options(parser: ArgumentParser) -> None:
    _checkpoint_options(parser, ".npz, .safetensors, or .npy for one output")
    parser.add_argument(
        "--input",
        action=_Collect,
        type=_usage(_read_input),
        metavar="NAME=FILE",
        help="an input, such as data=x.npy; repeat it for each input",
    )


def _run(args: Namespace) -> None:
    symbol, params = models.load(args.prefix, args.epoch, args.output)
    models.run(symbol, params, args.input or {}, args.out)


def _export_options(parser: ArgumentParser) -> None:
    _checkpoint_options(parser, ".onnx, or .safetensors for the parameters alone")
    _shape_option(parser)


def _export(args: Namespace) -> None:
    symbol, params = models.load(args.prefix, args.epoch, args.output)
    models.export(symbol, params, args.shape or {}, args.out)


def _exec_options(parser: ArgumentParser) -> None:
    parser.add_argument("script", metavar="SCRIPT", help="a Python program written for MXNet")
    rest = parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, metavar="ARG", help="passed on to the script"
    )
    rest.required = False


def _exec(args: Namespace) -> None:
    scripts.run(args.script, args.arguments)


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
    from graphlab.cli.demo import run  # SciPy's optimisers are slow to import

    run.main(args.out)


_COMMANDS = {
    "summary": ("print a model's layers, parameters, flops and memory", _summary_options, _summary),
    "viz": ("draw a model", _viz_options, _viz),
    "run": ("compute a checkpoint's outputs", _run_options, _run),
    "export": ("convert a checkpoint to ONNX or safetensors", _export_options, _export),
    "exec": ("run a script in which `import mxnet` gives graphlab", _exec_options, _exec),
    "ops": ("list the ops, or show the contract of one", _ops_options, _ops),
    "demo": ("fit a Gaussian process to the Mauna Loa CO2 series", _demo_options, _demo),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and give the exit status: 1 if it fails, and 2 for bad usage."""
    parser = _Parser(prog="graphlab", description="Inspect, run and export operator graphs.")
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


def _load(args: Namespace) -> mx.sym.Symbol:
    return models.cut(mx.sym.load(args.model), args.output)


def _checkpoint_options(parser: ArgumentParser, formats: str) -> None:
    parser.add_argument("prefix", metavar="PREFIX", help="as in PREFIX-symbol.json")
    parser.add_argument(
        "--epoch", type=int, default=0, help="as in PREFIX-0007.params (default: %(default)s)"
    )
    parser.add_argument(
        "-o", "--out", required=True, type=Path, metavar="FILE", help=f"what to write: {formats}"
    )
    _output_option(parser)


def _output_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        action="append",
        default=[],
        metavar="NODE",
        help="cut the graph after this node; repeat it for several outputs",
    )


def _shape_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        action=_Collect,
        type=_usage(_read_shape),
        metavar="NAME=SIZES",
        help="an input's shape, such as data=N,3,224,224; repeat it for each input",
    )


def _model_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL-symbol.json", help="a saved Symbol")
    _output_option(parser)
    _shape_option(parser)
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


def _read_input(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise ArgumentError(f"write an input as in data=x.npy, not {text!r}")
    return name, path


def _read_size(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(\w+)=([0-9]{1,18})", text)):
        raise ArgumentError(f"write a size as in N=32, not {text!r}")
    return match[1], int(match[2])
