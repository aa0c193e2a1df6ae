import json

import numpy as np
import pytest

import graphlab as mx

S, N = mx.sym, mx.Dim("N")


def graph():
    x = S.var('d "é"', shape=(2 * N + 1, 3, 0), dtype="float64", lr_mult=2)
    return S.sum(x + S.ones((2 * N + 1, 1, 1), dtype="float64"), axis=(0, -1), attr={"a": "b"})


def test_names_go_beside_a_numeric_shape():
    assert json.loads(graph().tojson())["nodes"][0]["attrs"] == {
        "__shape__": "(0, 3, 0)",
        "__dims__": "(2*N + 1, 3, 0)",
        "__dtype__": "1",
        "__lr_mult__": "2",
    }


def test_a_saved_graph_comes_back_whole(tmp_path):
    net, path = graph(), tmp_path / "net.json"
    net.save(path)
    assert S.load(path).tojson() == net.tojson()
    assert S.load(path).infer_type()[1] == [np.float64]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert S.load(path).tojson() == net.tojson()


def test_a_file_keeps_its_convention_for_unknowns():
    with mx.np_shape(True):
        net = S.Group([S.var("a", shape=(0, -1, "N")), S.var("b", shape=())])
    loaded = S.load_json(net.tojson())
    with mx.np_shape(True):
        assert loaded.infer_shape_partial()[0] == [(0, -1, N), ()]


@pytest.mark.parametrize(
    ("node", "change", "message"),
    [
        (0, {"attrs": {"__shape__": "(N, 3)"}}, "only numbers"),
        (0, {"attrs": {"__shape__": "(-7, 3)"}}, "negative"),
        (0, {"attrs": {"__shape__": "(0, 3)", "__dims__": "(N, 4)"}}, "does not match"),
        (0, {"attrs": {"__shape__": "(0, 3)", "__dims__": "(N,)"}}, "does not match"),
        (0, {"attrs": {"__dims__": "(open('x'),)"}}, "cannot read"),
        (0, {"attrs": {"__dims__": "(N / 2,)"}}, "__dims__"),
        (0, {"attrs": {"__dtype__": "99"}}, "__dtype__"),
        (0, {"attrs": {"__shape__": [2]}}, "must be a string"),
        (-1, {"attrs": {"axes": "1"}}, "no parameter 'axes'"),
        (-1, {"attrs": {"axis": "first"}}, "axis must be"),
        (-1, {"inputs": []}, "takes 1 inputs"),
        (-1, {"inputs": [[3, 0, 0]]}, "earlier node"),
        (-1, {"inputs": [[0, 1, 0]]}, "earlier node"),
    ],
)
def test_malformed_nodes_are_refused(node, change, message, tmp_path):
    fields = json.loads(graph().tojson())
    fields["nodes"][node] |= change
    (tmp_path / "bad.json").write_text(json.dumps(fields))
    with pytest.raises(mx.MXNetError, match=rf"bad\.json: node .*{message}"):
        S.load(tmp_path / "bad.json")


@pytest.mark.parametrize("text", ["", "[]", '{"nodes": [], "heads": []}', "[" * 100_000])
def test_what_is_no_graph_is_refused(text):
    with pytest.raises(mx.MXNetError):
        S.load_json(text)


def test_old_spellings_are_upgraded():
    dense = {"param": {"num_hidden": "2"}, "attr": {"weight_lr_mult": "3", "mood": "good"}}
    nodes = [
        *({"op": "null", "name": name, "attr": {"wd_mult": "0"}, "inputs": []} for name in "xwb"),
        {"op": "FullyConnected", "name": "fc", **dense, "inputs": [[0, 0], [1, 0], [2, 0]]},
        {"op": "argmax", "name": "best", "attr": {"axis": "-1"}, "inputs": [[3, 0]]},
    ]
    net = S.load_json(json.dumps({"nodes": nodes, "heads": [[4, 0]]}))
    assert net.infer_shape(x=(5, 3))[1] == [(1,)]
    assert net.attr_dict()["w"].items() >= {"__lr_mult__": "3", "__wd_mult__": "0"}.items()
    assert net.get_children().attr("mood") == "good"


def test_unknown_ops_load_and_are_all_named_when_needed():
    nodes = [
        {"op": "null", "name": "x", "inputs": []},
        {"op": "exp", "name": "e", "inputs": [[0, 0, 0]]},
        {"op": "ROIPooling", "name": "r", "attrs": {"mode": "lstm"}, "inputs": [[1, 0, 0]]},
        {"op": "Wiggle", "name": "w", "inputs": [[2, 1, 0]]},
    ]
    net = S.load_json(S.load_json(json.dumps({"nodes": nodes, "heads": [[3, 0, 0]]})).tojson())
    assert net.attr_dict()["r"] == {"mode": "lstm"}
    assert net.get_internals()["e_output"].infer_shape(x=(2,))[1] == [(2,)]
    for action in (net.infer_shape, net.infer_type, net.simple_bind):
        with pytest.raises(mx.MXNetError, match=r"ROIPooling \(out of scope\), Wiggle"):
            action()


def test_deeply_nested_subgraphs_are_refused():
    graph = {"nodes": [{"op": "null", "name": "x", "inputs": []}], "heads": [[0, 0, 0]]}
    for _ in range(40):
        node = {"op": "_cond", "name": "c", "inputs": [], "subgraphs": [graph]}
        graph = {"nodes": [node], "heads": [[0, 0, 0]]}
    with pytest.raises(mx.MXNetError, match="nested 16 deep"):
        S.load_json(json.dumps(graph))
