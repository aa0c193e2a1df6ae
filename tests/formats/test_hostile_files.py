"""Each kind of fault that fuzzing (tests/fuzz) or a file's other spellings have shown."""

import contextlib
import gzip
import io
import json
import random
import struct
import zipfile

import pytest

import graphlab as mx
from graphlab.cli import models
from graphlab.formats import symbol_json
from graphlab.training._files import read_idx
from tests.fuzz.targets import TARGETS

S = mx.sym


def graph_of(op, shapes, **attrs):
    nodes = [
        {"op": "null", "name": f"x{i}", "inputs": [], "attrs": {"__shape__": str(shape)}}
        for i, shape in enumerate(shapes)
    ]
    inputs, strings = [[i, 0, 0] for i in range(len(nodes))], {k: str(v) for k, v in attrs.items()}
    nodes.append({"op": op, "name": "op", "inputs": inputs, "attrs": strings})
    return json.dumps({"nodes": nodes, "heads": [[len(shapes), 0, 0]]})


@pytest.mark.parametrize("target", TARGETS)
def test_damage_gives_a_result_or_a_clear_error(target):
    for seed in range(10):
        use, *arguments = TARGETS[target](random.Random(seed))
        with contextlib.suppress(mx.MXNetError):
            use(*arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("N * ((((1/3)**64)**64)**64)**64", "1000 bits"),
        ("N" + " * 9223372036854775807**8" * 50, "1000 bits"),
        ("max(max(max(N, M)**64, K)**64, L)**64", "degree 64"),
        ("(a + b + c)**20, " * 20, "too many terms"),
        ("N" + " " * 10**6, "1,000,000 characters"),
    ],
    ids=range(5),
)
def test_sizes_beyond_the_limits_are_refused(text, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.Dim(text)


def test_the_largest_sizes_survive_their_own_text():
    names = [mx.Dim(f"n{i}") for i in range(256)]
    for size in (sum(names), (names[0] + 1) ** 64, mx.Dim(f"max{tuple(names[:64])}")):
        assert mx.Dim(str(size)) == size


@pytest.mark.parametrize("text", ["N // nan", "min(N, nan) // N"])
def test_a_size_that_is_no_number_is_refused(text):
    with pytest.raises(mx.ShapeError, match=r"not a whole number|has no value"):
        mx.Dim(text).evaluate(N=3)


def test_the_outputs_of_nodes_are_limited(monkeypatch):
    monkeypatch.setattr(symbol_json, "MAX_VALUES", 10)
    S.load_json(graph_of("_gl_unstack", [(9,)], count=9)).tojson()
    with pytest.raises(mx.MXNetError, match="10 outputs of nodes at most"):
        S.load_json(graph_of("_gl_unstack", [(10,)], count=10))
    with pytest.raises(mx.MXNetError, match="10 outputs of nodes at most"):
        S.split(S.var("x"), num_outputs=10).tojson()


def test_a_name_must_be_unicode():
    with pytest.raises(mx.MXNetError, match="not valid Unicode"):
        S.load_json(graph_of("exp", [(1,)]).replace("x0", r"\ud800"))


@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        ("_gl_slice", [(4,)], {"start": (2,), "count": (3,), "step": (1,)}),
        ("_gl_slice", [(4,)], {"start": (0,), "count": (2,), "step": (2**62,)}),
        ("_gl_embed", [(2,)], {"shape": (4,), "start": (0,), "step": (-1,)}),
        ("_gl_reshape", [(4,)], {"shape": (-2, -2)}),
        ("_gl_reshape", [(4,)], {"shape": (2**62 + 1, 4)}),
        ("_gl_broadcast", [(1,)], {"shape": (2**32, 2**32)}),
        ("_gl_transpose", [(2, 3)], {"axes": (1, 1)}),
        ("_gl_sum", [(2, 3)], {"axes": (2,)}),
        ("_gl_matmul", [(2, 3), (4, 2)], {}),
        ("Convolution", [(1, 1, 4), (1, 1, 2), (1,)], {"kernel": 2, "num_filter": 1, "pad": 2**62}),
    ],
)
def test_parameters_cannot_reach_outside_an_array(op, shapes, attrs, backend):
    with pytest.raises(mx.MXNetError, match="'op'"):
        S.load_json(graph_of(op, shapes, **attrs)).simple_bind().forward()


def test_a_step_that_is_never_taken_may_be_huge(backend):
    x, w = mx.nd.array([[[1, 2, 3]]]), mx.nd.ones((1, 1, 2))
    net = S.Convolution(S.var("x"), S.var("w"), kernel=2, stride=2**62, num_filter=1, no_bias=True)
    grad = mx.nd.zeros_like(x)
    executor = net.bind(None, {"x": x, "w": w}, {"x": grad})
    assert executor.forward(is_train=True)[0].asscalar() == 3
    executor.backward()
    assert grad.asnumpy().tolist() == [[[1, 1, 0]]]


def test_a_broken_npy_header_is_named(tmp_path):
    data = b"\x93NUMPY\x01\x00\x08\x00{'a': (\n"
    (tmp_path / "a.npy").write_bytes(data)
    with pytest.raises(mx.MXNetError, match=r"a\.npy"):
        models._read_npy(tmp_path / "a.npy")
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.npy", data)
    for whole in (file.getvalue(), file.getvalue()[20:]):
        (tmp_path / "a.npz").write_bytes(whole)
        with pytest.raises(mx.MXNetError, match=r"a\.npz"):
            mx.nd.load(tmp_path / "a.npz")


@pytest.mark.parametrize("shape", [(1, 1), (2**32 - 1, 2**32 - 1)])
def test_an_idx_file_must_have_the_size_that_it_states(shape, tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(struct.pack(">3I", 0x802, *shape) + bytes(10**5)))
    with pytest.raises(mx.MXNetError, match="no whole IDX file"):
        read_idx(tmp_path / "a", 2)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff"1","2"\r\n3,4',
        "# a,b\n1, 2\n  \n3,\t4\n",
        "1\t2\t\n\t\t\n3\t4\t\n",
        '"größe";1x1\n1;2;\n;;\n3;4;\n',
        "\nwidth,height\n1,2,\n,\n3,4\n",
    ],
)
def test_csv_as_other_programs_write_it(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    (batch,) = mx.io.CSVIter(tmp_path / "a.csv", (2,), batch_size=2)
    assert batch.data[0].asnumpy().tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#N/A,2\n3,4", "line 1: .*#N/A"),
        ("NA,NA\n3,4", "line 1: .*NA"),
        ("x,2\n3,4", "line 1: .*'x'"),
        ("a,b\n\n1,2\nc,d\n3,4", "line 4: .*'c'"),
        ("1,2\n3,\n5,6", "line 2"),
        ("1,2\n,4\n5,6", "line 2"),
        ("1,5;2,5\n", "line 1"),
        ("a,b\n", "only a header"),
        ("\n", "empty"),
    ],
)
def test_no_row_of_a_csv_file_is_dropped(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(mx.MXNetError, match=rf"a\.csv: .*{cause}"):
        mx.io.CSVIter(tmp_path / "a.csv", (2,))
