"""Fuzz a reader: `python -m tests.fuzz TARGET [libFuzzer's flags]`. It needs Linux and atheris.

Each kind of finding is printed once, with the input that shows it, and the run goes on. A crash
ends the run, and libFuzzer keeps its input.
"""

import contextlib
import faulthandler
import inspect
import random
import resource
import signal
import sys
import traceback
import warnings

import atheris

import graphlab as mx
from graphlab.formats import array_files, attributes, params, symbol_json
from graphlab.ir import dims
from tests.fuzz.targets import TARGETS

MAX_CPU_SECONDS = 3
MAX_BYTES = 2 * 2**30


class TooSlow(BaseException):
    pass


class Choices(random.Random):
    """Takes its choices from the fuzzer's bytes, and is seeded by them for when they run out."""

    def __init__(self, data):
        super().__init__(data)
        self.data = iter(data)

    def randrange(self, count):
        byte = next(self.data, None) if count <= 256 else None
        return super().randrange(count) if byte is None else byte % count

    def choice(self, options):
        return options[self.randrange(len(options))]


def interrupt(*_):
    raise TooSlow


def try_input(data):
    use, *arguments = TARGETS[sys.argv[1]](Choices(data))
    try:
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        with contextlib.suppress(mx.MXNetError):
            use(*arguments)
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/graphlab/" in frame.filename] or frames
        kind = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
        if isinstance(error, AssertionError) or kind not in found:
            found.add(kind)
            print(f"FINDING {kind}: {str(error)!r:.300}\n  {arguments!r:.20000}", flush=True)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


for module in (array_files, attributes, params, symbol_json, dims):
    for function in filter(inspect.isfunction, vars(module).values()):
        if function.__module__ == module.__name__:
            atheris.instrument_func(function)
found = set()
warnings.simplefilter("ignore")
signal.signal(signal.SIGPROF, interrupt)
resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
faulthandler.enable()
atheris.Setup([sys.argv[0], "-max_len=64", "-len_control=0", *sys.argv[2:]], try_input)
atheris.Fuzz()
