"""Check a range of random programs: `python -m tests.programs BACKEND FIRST COUNT`."""

import collections
import faulthandler
import sys
import traceback

from tests.programs.checks import IllConditioned, check

faulthandler.enable()
backend, first, count = sys.argv[1], *map(int, sys.argv[2:])
outcomes = collections.Counter()
for seed in range(first, first + count):
    try:
        check(seed, backend)
        outcomes["right"] += 1
    except IllConditioned:
        outcomes["ill-conditioned"] += 1
    except Exception as error:
        outcomes["failed"] += 1
        place = traceback.extract_tb(error.__traceback__)[-1]
        print(f"seed {seed}: {error!r:.300} at {place.filename}:{place.lineno}", flush=True)
    if outcomes.total() % 50 == 0 or outcomes.total() == count:
        print(f"up to seed {seed}: {dict(outcomes)}", flush=True)
sys.exit(outcomes["failed"] > 0)
