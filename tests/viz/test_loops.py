import json
import re
from xml.etree import ElementTree

import pygraphviz
import pytest

import graphlab as mx

S = mx.sym
SHAPES = {"xs": ("T", 3, 2, 4), "h0": (2, 4), "W": (4, 4)}


@pytest.fixture(scope="module")
def net():
    def add_row(row, total):
        total = S.elemwise_add(total, S.sin(row, name="wave"), name="total")
        return total, total

    def step(x, h):
        _, total = S.contrib.foreach(add_row, x, h, name="inner")
        h = S.tanh(S.FullyConnected(total, S.var("W"), num_hidden=4, name="fc"), name="act")
        return h, h

    states, _ = S.contrib.foreach(step, S.var("xs"), S.var("h0"), name="outer")
    return S.sum(states, name="loss")


@pytest.fixture
def export(tmp_path):
    def run(graph, suffix, *args, **options):
        mx.viz.export(graph, tmp_path / f"graph{suffix}", *args, **options)
        return (tmp_path / f"graph{suffix}").read_text(encoding="utf-8")

    return run


def clusters(graph):
    """Each cluster's title, with the clusters inside it."""
    assert all(child.name.startswith("cluster") for child in graph.subgraphs())
    return {re.sub("</?b>", "", c.graph_attr["label"]): clusters(c) for c in graph.subgraphs()}


def test_bodies_are_nested_clusters(net):
    drawn = pygraphviz.AGraph(string=mx.viz.plot_network(net, shape=SHAPES).source)
    assert clusters(drawn) == {"outer: T steps": {"inner: 3 steps": {}}}
    (outer,) = drawn.subgraphs()
    (inner,) = outer.subgraphs()
    assert set(inner) == {"inner_row0", "inner_state0", "wave", "total", "inner"}
    assert set(outer) - set(inner) == {"outer_row0", "outer_state0", "fc", "act", "outer"}
    assert set(drawn) - set(outer) == {"xs", "h0", "W", "loss"}
    labels = {edge[:]: edge.attr["label"].strip() for edge in drawn.edges()}
    assert labels["outer_row0", "inner_row0"] == "3x2x4"
    assert (labels["W", "fc"], labels["fc", "act"]) == ("4x4", "2x4")
    assert "next: act" in drawn.get_node("outer_state0").attr["label"]


def test_a_saved_loop_needs_no_shapes(net):
    drawn = pygraphviz.AGraph(string=mx.viz.plot_network(S.load_json(net.tojson())).source)
    assert clusters(drawn) == {"outer: each step": {"inner: each step": {}}}


def test_other_formats(net, export):
    svg = ElementTree.fromstring(export(net, ".svg", SHAPES))
    titles = [frame.findtext("{*}text") for frame in svg.iterfind(".//{*}g[@class='cluster']")]
    assert titles == ["outer: T steps", "inner: 3 steps"]
    mermaid = export(net, ".mmd", SHAPES)
    assert re.findall(r"^( +)subgraph \w+\[.(\w+)", mermaid, re.M) == [
        ("  ", "outer"),
        ("    ", "inner"),
    ]
    assert mx.viz.to_networkx(net).has_edge("W", "outer")


def test_the_page_has_the_body_in_each_graph(net, export, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    page = export(net, ".html", SHAPES | {"T": 5})
    views = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.S)[1])["views"]
    for view in views[:3]:
        assert "outer: 5 steps" in view["svg"]
        assert any(c["origin"] == "wave" and c["box"] is not None for c in view["cards"])


def test_the_gradient_is_a_loop_from_the_last_step(net, export):
    found = clusters(pygraphviz.AGraph(string=export(net, ".dot", SHAPES, view="gradient")))
    assert found["forward"] == {"outer: T steps": {"inner: 3 steps": {}}}
    inner = found["backward"]["∇ outer"]["∇ outer: T steps, from the last"]
    assert set(inner) == {"inner: 3 steps", "∇ inner: 3 steps, from the last"}


def test_collapse_closes_the_outermost_loop(net, export):
    drawn = pygraphviz.AGraph(string=export(net, ".dot", SHAPES, collapse=True))
    assert set(drawn) == {"xs", "h0", "W", "fc_bias", "outer", "loss"}
    assert set(drawn.predecessors("outer")) == {"xs", "h0", "W", "fc_bias"}


def test_a_broken_body_is_drawn():
    def step(x, _):
        return S.dot(S.exp(x, name="fine"), x, name="wrong"), []

    rows, _ = S.contrib.foreach(step, S.var("xs", shape=(5, 2, 3)), [], name="loop")
    drawn = pygraphviz.AGraph(string=mx.viz.plot_network(rows).source)
    assert "2x3" in drawn.get_edge("fine", "wrong").attr["label"]
    assert "error" in drawn.get_node("loop").attr["label"]


def test_random_layers_have_their_training_gradient(export):
    rows, _ = S.contrib.foreach(lambda x, _: (S.Dropout(x, name="in"), []), S.var("xs"), [])
    text = export(S.Dropout(rows, name="out"), ".dot", {"xs": (5, 3)}, view="gradient")
    assert "∇ in" in text
    assert "∇ out" in text


def test_cost_is_steps_times_body(net, capsys):
    step = 3 * (8 + 8) + (2 * 2 * 4 * 4 + 8) + 8  # the inner loop, the dense layer, tanh
    cost = net.cost(**SHAPES)
    assert (cost.parameters, cost.node_flops["outer"]) == (16 + 4, step * mx.Dim("T"))
    mx.viz.print_summary(net, SHAPES | {"T": 5})
    (row,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("outer(")]
    assert re.split("  +", row)[2:] == ["20", str(5 * step), "xs, h0"]


def test_batch_norm_in_a_loop_can_only_predict(capsys):
    rows, _ = S.contrib.foreach(lambda x, _: (S.BatchNorm(x), []), S.var("xs"), [])
    mx.viz.print_summary(rows, {"xs": (5, 2, 3)})
    text = capsys.readouterr().out
    assert "Total params: 6\n" in text
    assert "Training step: not counted" in text
