"""What MXNet's JSON was like before version 1.0."""

from __future__ import annotations

from typing import cast

from graphlab.formats.attributes import BARE_ANNOTATIONS
from graphlab.ir.graph import Entry, Node
from graphlab.ir.op import Op

OLDEST_VERSION = 800
"""A file that states no version."""


def upgrade_parameters(op: Op, given: dict[str, str], version: int) -> None:
    """Change parameters whose meaning has changed."""
    if version < 905 and op.name in ("argmax", "argmin") and given.get("axis") == "-1":
        del given["axis"]  # which meant the whole array


def add_auxiliary_states(op: Op, name: str, roles: list[str], inputs: list[Entry]) -> None:
    """Before 0.9, auxiliary states were not listed among the inputs."""
    missing = roles[len(inputs) :]
    if set(missing) <= set(op.signature.auxiliary):
        inputs += [Node(None, name=f"{name}_{role}").outputs[0] for role in missing]


def move_input_annotations(given: dict[str, str], roles: list[str], inputs: list[Entry]) -> None:
    """A key such as `weight_lr_mult` belongs to the variable that is the op's `weight`."""
    for role, entry in zip(roles, inputs, strict=False):
        for key in BARE_ANNOTATIONS:
            if (value := given.pop(f"{role}_{key}", None)) is not None and entry.node.op is None:
                cast(dict[str, str], entry.node.annotations)[f"__{key}__"] = value
