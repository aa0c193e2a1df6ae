"""What the fuzzer calls. Each target damages a valid file as `rng` says, and then uses it.

A target may raise `MXNetError`. Any other error is a finding, and so is a crash or a hang, unless
the damage has made a `_gl_while` endless.
"""

import contextlib
import copy
import functools
import gzip
import io
import json
import os
import re
import struct
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np

import graphlab as mx
from graphlab.cli import models
from graphlab.formats.attributes import FLAG_OF
from graphlab.ir.graph import Node
from graphlab.training._files import read_idx

INTEGERS = [0, 1, -1, 2, -2, 3, 5, -5, 7, 33, 2**31, 2**32 + 1, -(2**31), 2**62, 2**63 - 1, 2**70]
WORDS = ["None", "True", "False", "()", "nan", "-inf", "1e308", "0.5", "1j", "N", "N - 9", "", "x"]
JSON_VALUES = [None, True, -1, 0, 1, 2**70, 0.5, "", "null", "\ud800", [], {}, [[0, 0, 0]], [[]]]
SUBGRAPH_OPS = [
    "_foreach",
    "_cond",
    "_while_loop",
    "_gl_scan",
    "_gl_while",
    "_gl_cond",
    "_gl_sized",
]
MAX_ELEMENTS = 10**5  # a larger job may be slow by right


def sample_graph(op, sample):
    """One op on variables, as MXNet's JSON."""
    inputs = [
        mx.sym.var(f"x{i}", shape=x.shape, dtype=x.draw(0).dtype)._outputs[0]
        for i, x in enumerate(sample.inputs)
    ]
    node = Node(op, inputs, op.signature.read_attrs(sample.attrs), name="op")
    return mx.sym.Symbol(node.outputs).tojson()


@functools.cache
def samples():
    """An op counts for more the more parameters it has, and most if it reaches native code."""
    ops = [
        op for op in map(mx.ops.get, mx.ops.list_ops()) if op.samples and not op.effects.stateful
    ]
    weights = [(1 + len(op.params)) * (4 if op.params and not op.body else 1) for op in ops]
    return ops, weights


@functools.cache
def saved_graphs():
    return [path.read_text() for path in sorted(Path(__file__).parents[1].glob("data/*/*.json"))]


def parameter(rng, old):
    """Text that is near the old value, or nothing like it."""
    items = [item.strip() for item in old.strip("()").split(",") if item.strip()]
    number = str(rng.choice(INTEGERS))
    if not old.startswith("(") or not items:
        return rng.choice([number, number, rng.choice(WORDS), f"({number}, 1)", "True"])
    place = rng.randrange(len(items))
    changes = [[number], [number], [number], [], [items[place]] * 2, [rng.choice(WORDS)]]
    items[place : place + 1] = rng.choice(changes)
    return f"({''.join(item + ',' for item in items)})"


def damage_node(rng, graph):
    """Change a parameter, a shape, a dtype or an input, maybe inside a loop's body."""
    index = rng.choice([rng.randrange(len(graph["nodes"])), len(graph["nodes"]) - 1])
    node = graph["nodes"][index]
    attrs, kind = node.setdefault("attrs", {}), rng.randrange(8)
    if node.get("subgraphs") and kind % 2:
        damage_node(rng, rng.choice(node["subgraphs"]))
    elif node["op"] == "null" and kind < 2:
        attrs["__dtype__"] = str(rng.choice(list(FLAG_OF.values())))
    elif node["op"] == "null":
        key = "__dims__" if "__dims__" in attrs else "__shape__"
        attrs[key] = "()" if kind == 2 else parameter(rng, attrs.get(key, "(2,)"))
    elif kind and (params := mx.ops.get(node["op"]).params):
        key = rng.choice(list(params))
        attrs[key] = parameter(rng, attrs.get(key, str(params[key].default)))
    elif kind < 2:
        graph["heads"].insert(rng.randrange(2), [index, rng.randrange(2), 0])
    else:
        place = rng.randrange(len(node["inputs"]) + 1)
        node["inputs"][place : place + 1] = [[rng.randrange(index or 1), 0, 0]] * rng.randrange(3)


def damage_tree(rng, tree):
    """Replace or remove any value of a JSON document."""
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and rng.randrange(6):
        damage_tree(rng, tree[key])
    elif rng.randrange(4):
        tree[key] = rng.choice(JSON_VALUES)
    else:
        del tree[key]


def damage_bytes(rng, data):
    data = bytearray(data)
    for _ in range(1 + rng.randrange(3)):
        place, width = rng.randrange(len(data) + 1), rng.choice([1, 1, 4, 8])
        number = rng.choice([rng.randrange(256), *INTEGERS]) % 256**width
        data[place : place + rng.choice([width, width, 0, 99])] = number.to_bytes(width, "little")
    return bytes(data)


def run_on(backend, symbol, sizes):
    with mock.patch.dict(os.environ, GRAPHLAB_BACKEND=backend):
        for req in ("write", "null"):
            with contextlib.suppress(mx.base.MXNetError if req == "write" else ()):
                executor = symbol.simple_bind(mx.cpu(), grad_req=req, **sizes)
                for array in executor.arg_arrays:
                    array[:] = np.random.default_rng(0).uniform(0.1, 1.9, array.shape)
                mx.random.seed(0)
                outputs = executor.forward(is_train=req == "write")
                if req == "write":
                    executor.backward([mx.nd.ones_like(y) for y in outputs])
                return [y.asnumpy() for y in outputs]
    return None


def use_graph(text):
    """Load, save, infer, and run on both back ends, which must agree."""
    symbol = mx.sym.load_json(text)
    mx.sym.load_json(symbol.tojson().encode())
    with mx.np_shape(True):
        shapes = [s or () for part in symbol.get_internals().infer_shape_partial() for s in part]
        sizes = {n: 3 for s in shapes for d in s for n in getattr(d, "names", ()) if n.isalpha()}
        counts = [np.prod([n for n in s if isinstance(n, int)], dtype=float) for s in shapes]
        if any(MAX_ELEMENTS < count < 2**31 for count in counts):
            return
        native, plain = (run_on(backend, symbol, sizes) for backend in ("native", "interpreter"))
    for a, b in zip(native, plain, strict=True):
        np.testing.assert_allclose(a, b, rtol=0.02, atol=0.02, strict=True)


def one_op(rng):
    (op,) = rng.choices(*samples())
    with mx.np_shape(True):
        graph = json.loads(sample_graph(op, rng.choice(op.samples)))
    for _ in range(rng.choice([1, 1, 2])):
        damage_node(rng, graph)
    return use_graph, json.dumps(graph)


def whole_graph(rng):
    graph = json.loads(rng.choice(saved_graphs()))
    rng.choice([damage_node, damage_tree])(rng, graph)
    return use_graph, json.dumps(graph)


def graphs_in(graph):
    bodies = [body for node in graph["nodes"] for body in node.get("subgraphs", [])]
    return [graph, *(inner for body in bodies for inner in graphs_in(body))]


def damage_subgraphs(rng, graph):
    """Change how a loop or a branch, at any depth, fits its bodies."""
    parts = graphs_in(graph)
    node = rng.choice([node for part in parts for node in part["nodes"] if "subgraphs" in node])
    bodies, attrs, kind = node["subgraphs"], node.setdefault("attrs", {}), rng.randrange(8)
    body = bodies[place := rng.randrange(len(bodies))]
    if kind == 0:
        others = [copy.deepcopy(rng.choice(parts)) for _ in range(rng.randrange(3))]
        bodies[place : place + 1] = others
    elif kind == 1:
        node["op"] = rng.choice([*SUBGRAPH_OPS, "RNN", "tanh"])
    elif kind < 4:
        entries = rng.choice([node["inputs"], body["heads"]])
        first, second = (rng.randrange(len(entries)) for _ in range(2))
        entries[first : first + 1] = [entries[second]] * rng.choice([0, 1, 1, 2])
    elif kind < 6 and attrs:
        key = rng.choice(list(attrs))
        near = re.sub(r"\d+", lambda n: str(int(n[0]) + rng.choice([0, 1, -1])), attrs[key])
        attrs[key] = rng.choice([near, parameter(rng, attrs[key])])
    else:
        damage_node(rng, body)


@functools.cache
def graphs_with_subgraphs():
    ops = map(mx.ops.get, SUBGRAPH_OPS)
    with mx.np_shape(True):
        alone = [sample_graph(op, sample) for op in ops for sample in op.samples]
    return alone + [text for text in saved_graphs() if '"subgraphs"' in text]


def control_flow(rng):
    graph = json.loads(rng.choice(graphs_with_subgraphs()))
    damage_subgraphs(rng, graph)
    return use_graph, json.dumps(graph)


def expression(rng, depth):
    if not depth or not rng.randrange(5):
        return str(rng.choice([*"NMKNMK", "1", "2", rng.choice(INTEGERS), rng.choice(WORDS)]))
    forms = [f"({{}} {sign} {{}})" for sign in ["+", "-", "*", "//", "%", "/", "**"]]
    forms += ["max({}, {})", "min({}, {})", "broadcast({}, {})", "({})**64", "({})**7", "-{}"]
    return rng.choice(forms).format(expression(rng, depth - 1), expression(rng, depth - 1))


def use_size(text):
    """A size must survive its own text, and take values."""
    size = mx.Dim(text)
    mx.Dim(str(size))
    size.evaluate(N=3, M=0, K=2**40, x=1)
    mx.sym.flatten(mx.sym.var("v", shape=("N", size))).infer_shape(v=(3, 7))


def size(rng):
    return use_size, expression(rng, 1 + rng.randrange(5))


def use_file(suffix, data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"file.{suffix}")
        path.write_bytes(data)
        if suffix == "npy":
            models._read_npy(path)
        elif suffix == "csv":
            mx.io.CSVIter(path, (3,))
        elif suffix in ("idx", "gz"):
            read_idx(path, 2)
        elif suffix == "states":
            updater = mx.optimizer.get_updater(mx.optimizer.Adam())
            updater._load(path)
            updater(0, mx.nd.ones((2, 3)), mx.nd.ones((2, 3)))
        else:
            mx.nd.save(path, mx.nd.load(path))


@functools.cache
def array_files():
    values = mx.nd.ones((2, 3))
    updater = mx.optimizer.get_updater(mx.optimizer.Adam())
    updater(0, values, values.copy())
    idx = struct.pack(">3I", 0x802, 2, 3) + bytes(6)
    files = {"idx": idx, "gz": gzip.compress(idx, mtime=0), "csv": b"1,2,3\n4,5e1,6\n"}
    files["states"] = updater.get_states()
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "a.npy"), values.asnumpy())
        for suffix in ("params", "npz", "safetensors"):
            mx.nd.save(Path(folder, f"a.{suffix}"), {"a": values, "b": values.astype("int8")})
        return files | {p.suffix[1:]: p.read_bytes() for p in sorted(Path(folder).iterdir())}


def array_file(rng):
    suffix, data = rng.choice(list(array_files().items()))
    if suffix == "npz" and rng.randrange(2):  # damage that the checksum does not catch
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", damage_bytes(rng, array_files()["npy"]))
        return use_file, suffix, file.getvalue()
    return use_file, suffix, damage_bytes(rng, data)


TARGETS = {
    target.__name__: target for target in (one_op, whole_graph, control_flow, size, array_file)
}
