"""`export_model`, and the reading of its arguments."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError
from graphlab.formats.atomic import write_atomically
from graphlab.ir import dims
from graphlab.ir.dtypes import as_dtype
from graphlab.ir.graph import Entry
from graphlab.ir.shape_mode import PartialShape
from graphlab.ndarray import files
from graphlab.ndarray.ndarray import NDArray
from graphlab.onnx._translate import translate_graph
from graphlab.onnx._writer import library, write_model
from graphlab.passes.infer import ShapeInference, TypeInference, require_complete
from graphlab.passes.predict import without_labels
from graphlab.symbol import create
from graphlab.symbol.arguments import by_name, check_known, read_shapes
from graphlab.symbol.symbol import Symbol


def export_model(
    sym: Symbol | str | os.PathLike[str],
    params: Any,
    in_shapes: Any = None,
    in_types: Any = None,
    onnx_file_path: str | os.PathLike[str] = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
) -> str | os.PathLike[str]:
    """Save a model's inference graph as ONNX, atomically, and give the path back.

    Args:
        sym: a Symbol, or the path of its JSON.
        params: a dict of arrays, a pair of dicts (arguments and states), or the path of a file.
        in_shapes: the shapes of the inputs, in a list or by name. The inputs are the variables
            that are neither in `params` nor labels. A named or unknown size is a dynamic axis.
        in_types: one dtype for all inputs, or one for each. By default they are inferred.
        verbose: print the inputs and outputs.
        dynamic: make dynamic each axis that is None in `dynamic_input_shapes`; by default, every
            axis that the parameters leave open.
        run_shape_inference: store what ONNX infers about the intermediate values.
        input_type, input_shape: older names of `in_types` and `in_shapes`.
    """
    onnx = library()
    symbol = sym if isinstance(sym, Symbol) else create.load(_path("sym", sym, "a Symbol"))
    predictor = type(symbol)(without_labels(symbol._outputs))
    variables = predictor.list_inputs()
    parameters = by_name("params", variables, _read_params(params))
    names = [name for name in variables if name not in parameters]

    given = _input_shapes("in_shapes", names, input_shape if in_shapes is None else in_shapes)
    if dynamic and dynamic_input_shapes is not None:
        given |= _input_shapes("dynamic_input_shapes", names, dynamic_input_shapes)
    elif dynamic:
        given = {name: shape and (None,) * len(shape) for name, shape in given.items()}
    given |= {name: array.shape for name, array in parameters.items()}
    shapes = _infer_shapes(predictor._outputs, given, names)

    in_types = input_type if in_types is None else in_types
    if not isinstance(in_types, Mapping | list | tuple):
        in_types = dict.fromkeys(names, in_types)
    elif isinstance(in_types, Mapping):
        check_known("in_types", in_types, names)
    types = {name: as_dtype(t) for name, t in by_name("in_types", names, in_types).items()}
    types |= {name: as_dtype(array.dtype) for name, array in parameters.items()}
    dtypes = TypeInference(predictor._outputs, types, default=True)

    inputs, results = translate_graph(predictor._outputs, shapes, dtypes, parameters)
    titles = [re.sub(r"_output(\d*)$", r"\1", name) for name in symbol.list_outputs()]
    outputs = list(zip(titles, results, strict=True))
    model = write_model(inputs, outputs)
    if run_shape_inference:
        model = onnx.shape_inference.infer_shapes(model)
    write_atomically(onnx_file_path, model.SerializeToString())
    for role, values in [("input", inputs.items()), ("output", outputs)] if verbose else []:
        for name, value in values:
            print(f"{role} {name}: {value.dtype} {value.shape}")
    return onnx_file_path


def _path(label: str, value: Any, otherwise: str) -> str | os.PathLike[str]:
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(
            f"{label} must be a path or {otherwise}, not {type(value).__name__}"
        )
    return value


def _read_params(params: Any) -> dict[str, np.ndarray[Any, Any]]:
    groups = params if isinstance(params, list | tuple) else [params]
    arrays = {}
    for group in groups:
        if not isinstance(group, Mapping):
            group = files.load(_path("params", group, "dicts of arrays")) or {}
        if not isinstance(group, Mapping):
            raise ArgumentError("params: the arrays in the file have no names")
        for key, array in group.items():
            if not isinstance(array, NDArray | np.ndarray):
                raise ArgumentTypeError(
                    f"params: {key!r} is a {type(array).__name__}, not an array"
                )
            name = re.sub("^(arg|aux):", "", key)
            arrays[name] = array.asnumpy() if isinstance(array, NDArray) else array
    return arrays


def _input_shapes(label: str, names: Sequence[str], given: Any) -> dict[str, PartialShape]:
    if isinstance(given, Mapping):
        check_known(label, given, names)
    return read_shapes(by_name(label, names, {} if given is None else given))


def _infer_shapes(
    outputs: Sequence[Entry],
    given: Mapping[str, PartialShape],
    inputs: Sequence[str],
) -> ShapeInference:
    """Each size of an input that stays unknown is named after its axis."""
    shapes = ShapeInference(outputs, given, size_defaults=False)
    require_complete(shapes, "export_model", ranks_only=True)
    named = {}
    for name in inputs:
        stem = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))
        shape = shapes.known_shape(shapes.variable(name)) or ()
        named[name] = tuple(
            dims.named(f"{stem}_{axis}") if size is None else size
            for axis, size in enumerate(shape)
        )
    return ShapeInference(outputs, {**given, **named})
