"""The one way from a typed graph to a program, which every front end takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from graphlab.context import Context
from graphlab.executor.guarded import Guarded
from graphlab.executor.places import Store
from graphlab.executor.program import Job, Program
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, bulk_allocation, topological, typed_variable, types_of
from graphlab.ir.trace import Tracer
from graphlab.ops.creation.filled import zeros_like
from graphlab.passes.recognize import cotangents
from graphlab.passes.tallies import order_of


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
        order = order_of(topological(store.entry for store in (*job.forward, *job.backward)))
        return Guarded(job) if order else Program(job)
