"""Try a Cholesky factor where a Gaussian likelihood is written with slogdet and solve or inv.

Those ops and their gradients make four LU factorisations, and one factor can serve them all.
Nothing in the graph says that the matrix is positive definite, so that is tested on each run. If
it is not, the results are NaN, and the ops that the user wrote then compute them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from graphlab.blas import Library
from graphlab.blas.library import main_diagonal
from graphlab.context import Buffer, activate, cpu
from graphlab.ir.compute import evaluate
from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import BLAS_TYPES, INT32
from graphlab.ir.graph import Entry, Node, rewritten
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.op import Op
from graphlab.ir.trace import Tracer
from graphlab.ir.value import TensorType, Value
from graphlab.ops.linalg.cholesky import SMALL_ORDER, potri
from graphlab.ops.linalg.determinant import slogdet
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.matrices import as_matrices
from graphlab.ops.linalg.solve import cho_solve, inverse, solve
from graphlab.ops.linalg.structure import diagonal
from graphlab.ops.pointwise import unary
from graphlab.ops.pointwise.binary import multiply
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape import views

_PRODUCTS = (matrix_product, multiply.broadcast, multiply.elemwise)

_ROUNDINGS = 64
"""An asymmetry or a squared pivot below this many eps of the diagonal counts as zero."""


def try_cholesky(outputs: Sequence[Entry], nodes: Sequence[Node]) -> Sequence[Entry]:
    """An equivalent graph, for one with these `nodes`. It is not to be differentiated."""
    if not (matrices := _covariances(nodes)):
        return outputs
    factors: dict[Entry, Sequence[Value]] = {}

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Any]:
        if node.op not in (slogdet, solve, inverse) or _unflipped(node.inputs[0]) not in matrices:
            return node.with_inputs(inputs).outputs
        tracer.origin, K = node.origin, _unflipped(inputs[0])
        if K not in factors:
            factors[K] = _trial_factor.all(K)
        U, flaw = factors[K]
        if node.op is slogdet:
            results = [flaw + 1, sum_along(unary.log(diagonal(U)), -1) * 2 + flaw]
        elif node.op is solve:
            results = [cho_solve(U, inputs[1] + as_matrices(flaw), lower=False)]
        else:
            results = [potri(U, lower=False)]
        return [_or_else(node.op, index)(x, *inputs) for index, x in enumerate(results)]

    with Tracer(differentiable=False) as tracer:
        return rewritten(outputs, replace)


def _covariances(nodes: Sequence[Node]) -> set[Entry]:
    """The large real matrices K of which the graph takes both log det K and some y^T K^-1 y."""
    found = {node.inputs[0] for node in nodes if node.op is slogdet}
    if not (found := {K for K in found if K.dtype.kind == "f" and K.shape[-1] > SMALL_ORDER}):
        return found
    solved: dict[tuple[Entry, Entry], Entry] = {}  # (K^-1 y, y) -> K
    with_form = set()
    for node in nodes:
        if node.op is solve:
            solved[node.outputs[0], _source(node.inputs[1])] = node.inputs[0]
        elif node.op in _PRODUCTS and not node.origin.backward:
            a, b = map(_source, node.inputs)
            for x, y in ((a, b), (b, a)):
                with_form.add(solved.get((x, y)))
                if x.node.op is inverse:
                    solved[node.outputs[0], y] = x.node.inputs[0]
    return {K for K in found if K in with_form and K.size}


def _source(x: Entry) -> Entry:
    while x.node.op in (views.reshape, views.transpose):
        x = x.node.inputs[0]
    return x


def _unflipped(x: Entry) -> Entry:
    while views.is_flipped(x):
        x = x.node.inputs[0]
    return x


def _factorise(lib: Library, out: Buffer, K: Buffer) -> None:
    """The upper factor and 0; or, for a matrix that has no sound one, NaN pivots and NaN."""
    U, flaw = out
    noise, flaws = (lib.scratch(K.shape[:-1], K.dtype) for _ in range(2))
    status = lib.scratch(K.shape[:-2], INT32)
    eps = lib.constant(np.array(_ROUNDINGS * np.finfo(K.dtype).eps, K.dtype))
    lib.map(lambda x, eps: np.sqrt(x * eps), noise, K.diagonal(0, -2, -1), eps)
    lib.map(_symmetric_part, U, K, K.swapaxes(-1, -2), noise[..., None], noise[..., None, :])
    lib.copy_triangle(U, U, lower=False)
    lib.potrf(U, lower=False, status=status)
    pivots = main_diagonal(U)
    lib.map(_flaw, flaws, pivots, noise, status[..., None])
    lib.copy(lib.fold(np.add, flaws, -1), flaw)
    lib.map(np.add, pivots, pivots, flaw[..., None])


def _symmetric_part(x: Any, mirrored: Any, row_noise: Any, column_noise: Any) -> Any:
    return np.where(abs(x - mirrored) <= row_noise * column_noise, x + (mirrored - x) / 2, np.nan)


def _flaw(pivot: Any, noise: Any, status: Any) -> Any:
    return np.where((status == 0) & (pivot > noise), pivot - pivot, np.nan)


_trial_factor = make_op(
    "_gl_trial_potrf",
    _factorise,
    LibraryCall(_factorise),
    shape="(..., n, n) -> (..., n, n), (...)",
    dtypes=BLAS_TYPES,
    outputs=("factor", "flaw"),
    flops="n**3/3",
    paths=(),
)


@functools.cache
def _or_else(op: Op, index: int) -> Op:
    """An op that gives its first input, or if that holds NaN, an output of `op` on the others."""

    def compute(out: Buffer, *inputs: Buffer) -> None:
        types = op.infer(cast(Any, [TensorType(x.shape, x.dtype) for x in inputs]), {})
        with activate(cpu()):
            out[...] = evaluate(op, cpu(), inputs, {}, types)[index]

    def kernel(lib: Library, out: Buffer, result: Buffer, *inputs: Buffer) -> None:
        lib.copy(result, out)
        if out.size:
            lib.repair(compute, out, *inputs)

    return make_op(
        f"{op.name}_if_nan",
        kernel,
        LibraryCall(kernel),
        shape=lambda solver, result, *_: result,
        dtypes=BLAS_TYPES,
        inplace={"result": 0},
        flops=lambda *_: 0,
        paths=(),
    )
