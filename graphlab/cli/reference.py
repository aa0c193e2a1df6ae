"""The ops' contracts as text, for `graphlab ops` and for the reference in the docs."""

from __future__ import annotations

import re
import textwrap

from graphlab.errors import MXNetError
from graphlab.ir import lowering, registry
from graphlab.ir.dtypes import SameType
from graphlab.ir.op import Op
from graphlab.ir.params import REQUIRED, describe, to_text
from graphlab.ir.solver import Checker

_RUNS_AS = {
    lowering.Pointwise: "an elementwise loop, which fuses",
    lowering.Reduction: "a reduction, which fuses",
    lowering.View: "a view, with no work",
    lowering.LibraryCall: "library calls",
    lowering.Expansion: "the ops that it calls",
    lowering.Control: "a loop or a branch around its compiled subgraphs",
    lowering.Indexed: "a loop over the indices",
    lowering.Contest: "a loop over the indices",
    lowering.Running: "a loop along the last axis",
    lowering.Sort: "a sorting network",
    lowering.Ordering: "a merge sort",
    lowering.Search: "a binary search",
    lowering.Exponential: "a kernel for small matrices in a batch or a loop, else through Python",
    lowering.Interpreted: "array functions, called through Python",
}
_PREFACE = """\
# Op reference

`graphlab ops --markdown` prints this page from the ops' declarations, and `graphlab ops NAME`
shows one entry. A heading is the op's name in JSON. Functions are found below both
`mx.sym` and `mx.nd`, so `linalg.potrf` is `mx.sym.linalg.potrf` and `mx.nd.linalg.potrf`; those
that start with `np.` or `npx.` are in `mx.np` and `mx.npx` for arrays. Ops whose names start with
`_gl_` are the parts that others are made of, and appear in saved gradients.
"""


def all_ops() -> list[Op]:
    """Every op, in the order of its name without leading underscores."""
    return sorted(set(registry.OPS.values()), key=lambda op: (op.name.lstrip("_").lower(), op.name))


def headline(op: Op) -> str:
    """The first paragraph of the op's description, on one line."""
    return " ".join((op.__doc__ or "").split("\n\n")[0].split())


def contract(op: Op) -> str:
    """The op's description, and then a line for each part of its contract."""
    inputs = [*op.signature.inputs, *["..."] * op.signature.variadic]
    outputs = [] if callable(op.signature.outputs) else op.signature.outputs
    facts = {
        "functions": ", ".join(op.paths),
        "aliases": ", ".join(op.aliases),
        "inputs": ", ".join(
            name + " (auxiliary)" * (name in op.signature.auxiliary) for name in inputs
        ),
        "outputs": ", ".join(outputs) or "as the parameters say",
        "parameters": "\n".join(
            f"{name}: {describe(param.annotation)} "
            + ("(required)" if param.default is REQUIRED else f"(default {to_text(param.default)})")
            for name, param in op.params.items()
            if name[0] != "_"
        ),
        "shapes": _shapes(op),
        "dtypes": _dtypes(op),
        "gradient": _gradient(op),
        "in place": ", ".join(
            f"output {out} over {op.signature.inputs[source]}" for source, out in op.FInplaceOption
        ),
        "flops": f"{op.work.flops} for each matrix" if isinstance(op.work.flops, str) else "",
        "runs as": _RUNS_AS[type(op.lowering)],
    }
    if op.work.flops == "0":
        del facts["flops"]
    lines = [
        f"{key:12}{textwrap.indent(text, ' ' * 12).lstrip()}" for key, text in facts.items() if text
    ]
    return "\n".join([op.__doc__ or "", "", *lines])


def markdown() -> str:
    """The reference page."""
    entries = (f"## `{op.name}`\n\n```text\n{contract(op)}\n```\n" for op in all_ops())
    return "\n".join([_PREFACE, *entries])


def _shapes(op: Op) -> str:
    """The declared pattern, or else what the rule makes of the first sample."""
    if op.shapes.pattern or not op.samples:
        return op.shapes.pattern or ""
    sample = op.samples[0]
    inputs = [domain.shape for domain in sample.inputs]
    try:
        attrs = op.signature.read_attrs(sample.attrs)
        outputs = op.FInferShape(Checker(), inputs, op.complete(attrs))
    except MXNetError:
        return ""
    given = ", ".join(f"{key}={to_text(value)}" for key, value in attrs.items())
    sides = (", ".join(map(str, shapes)) for shapes in (inputs, outputs))
    text = "for example " + " -> ".join(sides).lstrip() + f" with {given}" * bool(given)
    return re.sub(r"\s+", " ", text)


def _dtypes(op: Op) -> str:
    rule = op.type_rule
    if not isinstance(rule, SameType):
        return ""
    kinds = {dtype.kind for dtype in rule.allowed}
    integers = ["integers"] * (kinds >= {"i", "u"})
    return ", ".join(
        [*(t.name for t in rule.allowed if not integers or t.kind not in "iu"), *integers]
    )


def _gradient(op: Op) -> str:
    if op.derivative.is_zero:
        return "zero"
    if not (op.has_gradient_rule or op.body):
        return "none"
    source = "its own rule" if op.has_gradient_rule else "that of the ops that it calls"
    return source + ", of the first order only" * op.derivative.is_first_order_only
