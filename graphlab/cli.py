"""The `graphlab` command."""

import argparse
import sys
from collections.abc import Sequence

from graphlab import MXNetError, __version__


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and give the exit status."""
    parser = argparse.ArgumentParser(prog="graphlab", description="Operator graphs.")
    parser.add_argument("--version", action="version", version=f"graphlab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="fit a Gaussian process to the Mauna Loa CO2 series")
    parser.parse_args(argv)
    from graphlab.demo import run  # SciPy's optimisers are slow to import

    try:
        run.main()
    except MXNetError as error:
        print(f"graphlab: {error}", file=sys.stderr)
        return 1
    return 0
