"""What the commands do with a checkpoint: cut it, run it and export it."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from graphlab import ndarray as nd
from graphlab.errors import ArgumentError, DTypeError, FormatError
from graphlab.formats.atomic import replacing
from graphlab.formats.table import printable
from graphlab.ir.dtypes import DType, as_dtype
from graphlab.ir.graph import Entry
from graphlab.ndarray.ndarray import NDArray
from graphlab.passes.infer import TypeInference
from graphlab.passes.predict import without_labels
from graphlab.symbol.arguments import check_known, output_name
from graphlab.symbol.symbol import Symbol
from graphlab.training.model import load_checkpoint

_Arrays: TypeAlias = dict[str, NDArray]


def cut(symbol: Symbol, names: Sequence[str]) -> Symbol:
    """The graph up to the named nodes or outputs; all of it if there are none."""
    internals = symbol.get_internals()._outputs
    chosen: list[Entry] = []
    for name in names:
        found = [e for e in internals if e.node.name == name]
        found = found or [e for e in internals if output_name(e) == name]
        if not found:
            near = difflib.get_close_matches(name, {e.node.name for e in internals})
            advice = f"; the nearest are {', '.join(near)}" if near else ""
            raise ArgumentError(f"--output: the graph has no node {name!r}{advice}")
        if len(nodes := {e.node for e in found}) > 1:
            raise ArgumentError(f"--output: {len(nodes)} nodes are called {name!r}")
        chosen += found
    return type(symbol)(list(dict.fromkeys(chosen))) if names else symbol


def load(prefix: str, epoch: int, outputs: Sequence[str]) -> tuple[Symbol, _Arrays]:
    """The cut graph without its labels, and the parameters that it uses."""
    symbol, args, aux = load_checkpoint(prefix.removesuffix("-symbol.json"), epoch)
    symbol = type(symbol)(without_labels(cut(symbol, outputs)._outputs))
    stored = args | aux
    return symbol, {name: stored[name] for name in symbol.list_inputs() if name in stored}


def run(symbol: Symbol, params: _Arrays, files: Mapping[str, str], out: Path) -> None:
    """Save the outputs for the inputs in these .npy files."""
    suffix = _suffix(out, ".npz", ".safetensors", ".npy")
    if suffix == ".npy" and len(symbol) > 1:
        raise ArgumentError(f"{out}: .npy holds one array, but there are {len(symbol)} outputs")
    if len(set(names := symbol.list_outputs())) < len(names):
        raise ArgumentError(f"the outputs need different names, but they are {names}")
    check_known("--input", files, sorted(symbol.list_inputs(), key=params.__contains__))
    if missing := [n for n in symbol.list_inputs() if n not in params and n not in files]:
        raise ArgumentError(f"neither --input nor the checkpoint gives {', '.join(missing[:20])}")

    inputs = {name: _read_npy(path) for name, path in files.items()}
    params = {name: array for name, array in params.items() if name not in inputs}
    dtypes = _usable_types(symbol, inputs, params)
    arrays = params | {name: nd.array(x, dtype=dtypes[name]) for name, x in inputs.items()}
    executor = symbol.bind(None, arrays, grad_req="null", aux_states=arrays)
    results = dict(zip(names, executor.forward(is_train=False), strict=True))
    if suffix == ".npy":
        with replacing(out) as file:
            np.save(file, results[names[0]].asnumpy())
    else:
        nd.save(out, results)
    for name, result in results.items():
        print(printable(f"output {name}: {np.dtype(result.dtype)} {result.shape}"))


def export(symbol: Symbol, params: _Arrays, shapes: Mapping[str, Any], out: Path) -> None:
    """Save the model as ONNX, or its parameters as safetensors."""
    from graphlab.onnx import export_model

    check_known("--shape", shapes, [name for name in symbol.list_inputs() if name not in params])
    if _suffix(out, ".onnx", ".safetensors") == ".safetensors":
        nd.save(out, params)
    else:
        export_model(symbol, params, shapes, onnx_file_path=out, verbose=True)


def _suffix(path: Path, *allowed: str) -> str:
    if path.suffix.lower() not in allowed:
        raise ArgumentError(f"{path}: the name must end in one of {', '.join(allowed)}")
    return path.suffix.lower()


def _read_npy(path: str) -> np.ndarray[Any, Any]:
    try:
        # Mapping checks the header's shape against the file's length before anything is allocated.
        array = np.lib.format.open_memmap(path, mode="r")
        return np.array(array, dtype=as_dtype(array.dtype.newbyteorder("=")))
    except OSError:
        raise
    except Exception as error:  # those of NumPy's parser share no narrower class
        raise FormatError(f"{path}: it is not an .npy file of numbers: {error}") from None


def _usable_types(
    symbol: Symbol, inputs: Mapping[str, np.ndarray[Any, Any]], params: _Arrays
) -> dict[str, DType]:
    """Each input's own dtype if the model takes it, and else the one that the parameters imply."""
    fixed = {name: as_dtype(array.dtype) for name, array in params.items()}
    for name, array in inputs.items():
        try:
            TypeInference(symbol._outputs, fixed | {name: array.dtype}, default=False)
            fixed[name] = array.dtype
        except DTypeError:
            implied = TypeInference(symbol._outputs, fixed, default=True)
            fixed[name] = implied.facts[implied.variable(name)]
            if not np.can_cast(array.dtype, fixed[name], "same_kind"):
                raise DTypeError(f"{name!r} must be {fixed[name]}, not {array.dtype}") from None
    return fixed
