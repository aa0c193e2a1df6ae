"""Where the time goes: a table with a row for each of the user's nodes, and a Chrome trace."""

from __future__ import annotations

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphlab.errors import ArgumentTypeError, one_of
from graphlab.formats.atomic import write_atomically
from graphlab.formats.table import format_table
from graphlab.ir import watch
from graphlab.ir.value import Origin

__all__ = ["dump", "dumps", "pause", "profile", "resume", "set_config", "set_state"]

_MXNET_OPTIONS = {
    *("profile_all", "profile_symbolic", "profile_imperative", "profile_memory", "profile_api"),
    *("continuous_dump", "dump_period", "aggregate_stats", "profile_process"),
}
_COLUMNS = ("Count", "Total", "Min", "Max", "Avg")


@dataclass
class _Session:
    filename: str | os.PathLike[str] = "profile.json"
    events: list[watch.Event] = field(default_factory=list)
    is_running: bool = False


_session = _Session()


def set_config(**kwargs: Any) -> None:
    """Set `filename`, where `dump` writes. MXNet's other options are accepted, and do nothing."""
    if unknown := kwargs.keys() - _MXNET_OPTIONS - {"filename"}:
        raise ArgumentTypeError(f"profiler.set_config has no option {min(unknown)!r}")
    filename = kwargs.get("filename", _session.filename)
    if not isinstance(filename, str | os.PathLike):
        raise ArgumentTypeError(f"profiler.set_config: filename must be a path, not {filename!r}")
    _session.filename = filename


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start ("run") or stop recording, in all threads. What was recorded earlier is kept."""
    one_of("profiler.set_state: state", state, "run", "stop")
    _session.is_running = state == "run"
    resume()


def pause(profile_process: str = "worker") -> None:
    """Record nothing until `resume`."""
    watch.events = None


def resume(profile_process: str = "worker") -> None:
    """End a `pause`."""
    watch.events = _session.events if _session.is_running else None


@contextlib.contextmanager
def profile() -> Iterator[None]:
    """Forget what was recorded, and record a `with` block."""
    _session.events.clear()
    set_state("run")
    try:
        yield
    finally:
        set_state("stop")


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write a trace for Perfetto or chrome://tracing. If `finished`, also stop recording."""
    if finished:
        set_state("stop")
    events = _session.events.copy()
    zero = min((event.start for event in events), default=0)
    threads = {t: number for number, t in enumerate(dict.fromkeys(e.thread for e in events))}
    records = [
        {
            "name": " + ".join(map(_label, event.shares)),
            "cat": "backward" if any(origin.backward for origin in event.shares) else "forward",
            "ph": "X",
            "ts": (event.start - zero) / 1e3,
            "dur": event.duration / 1e3,
            "pid": os.getpid(),
            "tid": threads[event.thread],
        }
        for event in events
    ]
    trace = {"traceEvents": records, "displayTimeUnit": "ms"}
    write_atomically(_session.filename, json.dumps(trace).encode())


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """The milliseconds that the steps of each node took, as a "table" or as "json".

    `sort_by` is "total", "avg", "min", "max" or "count". `reset` forgets what was recorded.
    """
    one_of("profiler.dumps: format", format, "table", "json")
    one_of("profiler.dumps: sort_by", sort_by, *map(str.lower, _COLUMNS))
    events = _session.events.copy()
    if reset:
        del _session.events[: len(events)]
    times: dict[str, list[float]] = defaultdict(list)
    fused: set[str] = set()
    for event in events:
        fused.update(map(_label, event.shares) if len(event.shares) > 1 else ())
        for origin, share in event.shares.items():
            times[_label(origin)].append(event.duration / 1e6 * share)
    stats = {
        label: dict(zip(_COLUMNS, (len(t), sum(t), min(t), max(t), sum(t) / len(t)), strict=True))
        for label, t in times.items()
    }
    ordered = sorted(stats.items(), key=lambda row: row[1][sort_by.title()], reverse=not ascending)
    if format == "json":
        return json.dumps({"Time": {"operator": dict(ordered)}, "Unit": {"Time": "ms"}}, indent=2)
    return _table(ordered, fused)


def _table(stats: list[tuple[str, dict[str, float]]], fused: set[str]) -> str:
    whole = sum(row["Total"] for _, row in stats)
    rows = [["Node", "Steps", *(f"{column} ms" for column in _COLUMNS[1:]), "Share"]]
    for label, row in stats:
        times = [f"{row[column]:.4f}" for column in _COLUMNS[1:]]
        share = f"{row['Total'] / (whole or 1):.1%}"
        rows.append([label + " *" * (label in fused), str(row["Count"]), *times, share])
    note = "\n* shares a kernel, whose time is split by the count of flops" * bool(fused)
    return f"{format_table(rows, '<>>>>>>')}\nTotal: {whole:.4f} ms{note}"


def _label(origin: Origin) -> str:
    node = f"{origin.name} ({origin.title})" if origin.name else origin.title or "copy"
    return f"{node} backward" if origin.backward else node
