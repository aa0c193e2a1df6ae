"""A slice of the random programs. `python -m tests.programs` runs any other."""

import pytest

from tests.programs.checks import check


@pytest.mark.parametrize("seed", range(14))
def test_compiled(seed):
    check(seed, "native")


@pytest.mark.parametrize("seed", range(14, 44))
def test_interpreted(seed):
    check(seed, "interpreter")
