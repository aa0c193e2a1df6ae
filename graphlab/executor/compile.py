"""The one way from a typed graph to a program, which every front end takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from graphlab._names.deferred import is_loaded
from graphlab.context import Context
from graphlab.executor import guarded
from graphlab.executor.places import Store
from graphlab.executor.program import Job, Program
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, bulk_allocation, topological, typed_variable, types_of
from graphlab.ir.trace import Tracer
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.linalg.ties import fractions
from graphlab.passes import tallies
from graphlab.passes.reverse import cotangents


def with_backward(job: Job, outputs: Iterable[Entry], wanted: Mapping[Entry, Req]) -> Job:
    """The job with a pass from a head gradient for each output to the gradients of `wanted`."""
    seeds = [(output, typed_variable("head", *types_of([output]))) for output in outputs]
    with Tracer(differentiable=True), bulk_allocation():
        found = cotangents(seeds, list(wanted)) if wanted else []
        pairs = zip(found, wanted, strict=True)
        grads = [cast(Entry, zeros_like(x) if grad is None else grad) for grad, x in pairs]
    stores = list(map(Store, grads, wanted.values()))
    return job._replace(heads=[head for _, head in seeds], backward=stores)


def forward_job(
    ctx: Context, inputs: Sequence[Entry], outputs: Iterable[Entry], memory_limit: int | None = None
) -> Job:
    """The job of writing the outputs."""
    return Job(ctx, inputs, list(map(Store, outputs)), memory_limit=memory_limit)


def compile_job(job: Job) -> Program:
    """The job's program, guarded against ties if it differentiates svd or eigh."""
    with bulk_allocation():
        results = (store.entry for store in (*job.forward, *job.backward))
        has_ties = is_loaded(fractions) and tallies.order_of(topological(results))
        return guarded.Guarded(job) if has_ties else Program(job)
