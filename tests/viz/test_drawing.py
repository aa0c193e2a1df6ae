import cProfile
import pstats
import re
from collections import Counter
from xml.etree import ElementTree

import graphviz
import networkx
import pygraphviz
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphlab as mx
from graphlab.ir.registry import OPS
from graphlab.viz import dot, drawing, layout
from graphlab.viz.diagram import Kind, kind_of
from graphlab.viz.text import label_lines
from graphlab.viz.views import DIAGRAMS

sym = mx.sym


def parse(source):
    return pygraphviz.AGraph(string=source)


def texts(svg):
    return [item.text for item in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def exported(folder, graph, suffix, *args, **options):
    mx.viz.export(graph, folder / f"graph{suffix}", *args, **options)
    return (folder / f"graph{suffix}").read_bytes()


@pytest.fixture
def mlp():
    hidden = sym.relu(sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc"), name="act")
    return sym.elemwise_mul(hidden, hidden, name="out")


def test_plot_network(mlp):
    graph = mx.visualization.plot_network(mlp, "net", "svg", {"data": (4, 3)}, {"data": "float64"})
    assert isinstance(graph, graphviz.Digraph)
    assert (graph.name, graph.format) == ("net", "svg")
    drawn = parse(graph.source)
    assert sorted(drawn.edges()) == [("act", "out"), ("act", "out"), ("data", "fc"), ("fc", "act")]
    assert drawn.get_edge("fc", "act").attr["label"].strip() == "4x5 float64"


def test_plot_network_options(mlp):
    drawn = parse(mx.viz.plot_network(mlp, node_attrs={"shape": "egg"}, hide_weights=False).source)
    assert set(drawn) == {"data", "fc_weight", "fc_bias", "fc", "act", "out"}
    assert {node.attr["shape"] for node in drawn} == {"egg"}
    assert list(parse(mx.viz.plot_network(sym.var("lone_weight")).source)) == ["lone_weight"]


def test_rendering_needs_no_program(mlp, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    graph = mx.viz.plot_network(mlp)
    assert graph.render("net", tmp_path, cleanup=True) == str(tmp_path / "net.pdf")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"%PDF"]
    assert "act" in texts(graph._repr_mimebundle_()["image/svg+xml"])
    assert "act" in texts(mlp._repr_svg_())
    assert exported(tmp_path, mlp, ".PNG").startswith(b"\x89PNG")


def test_sizes_are_formulas(tmp_path):
    x = sym.var("x", shape=(2 * mx.Dim("N") + 1, 3))
    assert " (2*N + 1) \xd7 3 " in exported(tmp_path, sym.exp(x), ".dot").decode()
    assert b" 9x3 " in exported(tmp_path, sym.exp(x), ".dot", {"N": 4})


def test_networkx_keeps_operands_in_order():
    a, b = sym.var("a"), sym.var("b")
    graph = mx.viz.to_networkx(sym.concat(b, a, sym.var("b"), dim=0, name="all"), {"a": (2, 3)})
    assert isinstance(graph, networkx.MultiDiGraph)
    assert dict(graph.nodes(data="op")) == {"b": "null", "a": "null", "all": "Concat"}
    operands = sorted((key, source) for source, _, key in graph.in_edges("all", keys=True))
    assert operands == [(0, "b"), (1, "a"), (2, "b")]
    assert graph.edges["b", "all", 2]["shape"] == (None, 3)
    assert graph.nodes["all"]["attrs"]["dim"] == "0"


def test_outputs_of_one_node_are_told_apart():
    Q, L = sym.linalg.gelqf(sym.var("A", shape=(2, 3)), name="lq")
    graph = mx.viz.to_networkx(sym.dot(L, Q, name="A2"))
    edges = [(edge["output"], edge["shape"]) for edge in graph["lq"]["A2"].values()]
    assert edges == [(1, (2, 2)), (0, (2, 3))]


def test_repeated_names_stay_apart():
    x = sym.sin(sym.cos(sym.var("f", shape=(2,)), name="f"), name="f")
    assert list(mx.viz.to_networkx(x).edges()) == [("f", "f#2"), ("f#2", "f#3")]
    assert networkx.is_directed_acyclic_graph(mx.viz.to_networkx(x, view="gradient"))


def test_a_broken_graph_is_drawn(tmp_path):
    a, b = sym.var("a", shape=(2, 3)), sym.var("b", shape=(4, 5))
    broken = sym.exp(sym.dot(sym.exp(a, name="fine"), b, name="wrong"))
    drawn = parse(exported(tmp_path, broken, ".dot").decode())
    assert [node for node in drawn if "error" in node.attr["label"]] == ["wrong"]
    assert "2x3" in drawn.get_edge("fine", "wrong").attr["label"]


def test_unknown_ops_are_drawn(tmp_path):
    text = sym.sin(sym.exp(sym.var("x"), name="known"), name="odd").tojson()
    graph = sym.load_json(text.replace('"sin"', '"Unheard"'))
    drawn = parse(mx.viz.plot_network(graph, shape={"x": (2, 3)}).source)
    assert "Unheard" in drawn.get_node("odd").attr["label"]
    assert "2x3" in drawn.get_edge("known", "odd").attr["label"]
    assert b"does not have: Unheard" in exported(tmp_path, graph, ".html", {"x": (2, 3)})


@pytest.mark.parametrize("view", DIAGRAMS)
def test_every_format_has_the_same_graph(executor, view, tmp_path):
    network = mx.viz.to_networkx(executor, view=view)
    network.remove_nodes_from([n for n, attrs in network.nodes(data="attrs") if "value" in attrs])
    drawn = parse(exported(tmp_path, executor, ".dot", view=view).decode())
    assert set(network) <= set(drawn)
    edges = [
        edge[::-1] if edge.attr.get("dir") == "back" else edge[:]
        for edge in drawn.edges()
        if edge.attr.get("style") != "dotted" and set(edge) <= set(network)
    ]
    assert Counter(edges) == Counter(network.edges())
    mermaid = exported(tmp_path, executor, ".mmd", view=view).decode()
    assert mermaid.count(":::") == len(drawn)
    assert len(re.findall(r"^  v\d+ -", mermaid, re.MULTILINE)) == len(drawn.edges())


def test_gradients_are_tied_to_their_ops(loss):
    graph = mx.viz.to_networkx(loss, view="gradient", wrt=["D"])
    backward = [data for data in graph.nodes.values() if data["backward"]]
    assert {data["origin"] for data in backward} == {"loss", "z2", "z", "L", "K", "minus"}
    (last,) = [data for data in backward if data["results"] == ["∇ D"]]
    assert (last["origin"], last["outputs"][0]["shape"]) == ("minus", (mx.Dim("N"),) * 2)


def test_an_executor_shows_loops_buffers_and_reqs(executor, tmp_path):
    nodes = mx.viz.to_networkx(executor).nodes
    minus, K, L = (nodes[name]["outputs"][0] for name in ("minus", "K", "L"))
    assert nodes["minus"]["step"] == nodes["K"]["step"] != nodes["L"]["step"]
    assert (minus["buffer"], K["req"]) == ("registers", "write")
    results = {n["results"][0]: n["outputs"][0]["req"] for n in nodes.values() if n["results"]}
    assert results == {"loss": "write", "∇ D": "add"}
    assert (L["req"] == "inplace") == (L["buffer"] == K["buffer"])
    words = set(texts(exported(tmp_path, executor, ".svg")))
    assert {"forward", "backward", "fused 0", "∇ L", "req: add", "grad_req: null"} <= words


def test_gradients_that_share_an_array(backend):
    a, b, shared = sym.var("a"), sym.var("b"), mx.nd.zeros(2)
    args = {"a": mx.nd.ones(2), "b": mx.nd.ones(2)}
    executor = sym.Group([a * b, a]).bind(mx.cpu(), args, {"a": shared, "b": shared}, "add")
    nodes = mx.viz.to_networkx(executor).nodes
    assert {"a", "∇ a", "∇ b"} < {name for node in nodes.values() for name in node["results"]}


def test_memory_chart_is_the_plan_to_scale(executor, tmp_path):
    svg = ElementTree.fromstring(exported(tmp_path, executor, ".svg", view="memory"))
    plan, spans = executor.memory_plan, set()
    for box in svg.iterfind(".//{*}g[@class='node']"):
        if box.get("id").startswith("v"):
            corners = box.find("{*}polygon").get("points").split()
            heights = [-float(corner.split(",")[1]) for corner in corners]
            spans.add((min(heights), max(heights)))
    floor, ceiling = min(low for low, _ in spans), max(high for _, high in spans)
    scale = (ceiling - floor) / plan.arena_bytes
    for block in plan._blocks.values():
        low, high = (floor + scale * at for at in (block.offset, block.offset + block.size))
        assert any(span == pytest.approx((low, high), abs=1) for span in spans)


def test_a_graph_without_ops_has_every_view(backend, tmp_path):
    assert b"Arena 0 B" in exported(tmp_path, sym.var("x", shape=(2,)), ".html", view="memory")


def test_names_are_text(awkward, awkward_names, tmp_path):
    drawn = parse(exported(tmp_path, awkward, ".dot").decode())
    count = len(awkward_names) + 4
    assert (len(drawn), len(drawn.edges())) == (count, count - 1)
    assert set(awkward_names) <= set(texts(exported(tmp_path, awkward, ".svg", view="gradient")))
    labels = re.findall(r'^  v\d+\(\[?"(.*)"', exported(tmp_path, awkward, ".mmd").decode(), re.M)
    lines = [line for label in labels for line in label.split("<br>")]
    assert not set('"<>&`$*\\') & set("".join(lines))
    decoded = {re.sub(r"#(\d+);", lambda match: chr(int(match[1])), line) for line in lines}
    assert set(awkward_names) <= decoded


def test_mermaid_sees_no_formulas_or_icons(tmp_path):
    text = exported(tmp_path, sym.var("$$x$$ fa:fa-car"), ".mmd").decode()
    assert not re.search("#36;#36;|#58;fa", text)


@given(st.lists(st.text(max_size=8), min_size=2, max_size=4))
def test_any_names_parse(names):
    x = sym.var(names[0])
    for name in names[1:]:
        x = sym.sin(x, name=name)
    drawn = parse(mx.viz.plot_network(x, title=names[0]).source)
    assert (len(drawn), len(drawn.edges())) == (len(names), len(names) - 1)


def test_work_is_proportional_to_size(chain, tmp_path):
    def calls(graph):
        with cProfile.Profile() as profile:
            mx.viz.export(graph, tmp_path / "graph.dot")
            mx.viz.to_networkx(graph)
        return pstats.Stats(profile).total_calls

    calls(chain(2))  # imports happen once
    assert calls(chain(200)) < 4.2 * calls(chain(50))


def test_ten_thousand_nodes(chain, tmp_path, monkeypatch):
    graph = chain(10_000)
    # Both exports would infer the same shapes and make the same diagram.
    subject = drawing.Subject(graph)
    diagram = DIAGRAMS["written"](subject)
    monkeypatch.setattr(drawing, "Subject", lambda *_: subject)
    monkeypatch.setitem(DIAGRAMS, "written", lambda _: diagram)
    drawn = parse(exported(tmp_path, graph, ".dot").decode())
    assert (drawn.number_of_nodes(), drawn.number_of_edges()) == (10_000, 19_998)
    words = texts(exported(tmp_path, graph, ".svg"))
    assert sum(int(word.split()[0]) for word in words if re.fullmatch(r"\d+ nodes", word)) == 10_000
    assert any("of the 10,000 nodes" in word for word in words)


def test_a_slow_layout_is_stopped(mlp, monkeypatch):
    monkeypatch.setattr(layout, "_SECONDS", 0.001)
    with pytest.raises(mx.MXNetError, match=r"no layout.*a part of the graph"):
        mx.viz.plot_network(mlp).pipe("svg")


def test_a_failed_layout_is_tried_again_with_less(loss):
    def render(source, format):
        if "box3d" not in source:
            raise layout.LayoutError
        return b""

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dot, "render", render)
        drawn, _ = dot.draw(DIAGRAMS["gradient"](mx.viz.subject.Subject(loss)), "", "svg")
    assert "∇ L" in [label_lines(vertex)[0] for vertex in drawn.vertices if vertex.members]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("old.gif", {}, "must end in"),
        ("old.dot", {"view": "sideways"}, "view must be"),
        ("old.mmd", {"view": "memory"}, "picture or a page"),
        ("old.dot", {"shape": (2, 2)}, "must be a dict"),
        ("old.dot", {"shape": {"M": 2}}, "no argument 'M'"),
        ("old.dot", {"shape": {"N": (2,)}}, "whole number"),
        ("old.dot", {"shape": {"D": (2, 3)}}, "'D'"),
        ("old.dot", {"wrt": ["x"]}, "no argument 'x'"),
        ("old.html", {"view": "optimised"}, "needs sizes for 'D'"),
    ],
)
def test_bad_input_keeps_the_old_file(loss, tmp_path, name, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(mx.MXNetError, match=message):
        mx.viz.export(loss, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_bad_graphs(executor):
    with pytest.raises(TypeError, match="a Symbol or an Executor"):
        mx.viz.plot_network("net")
    with pytest.raises(ValueError, match="was bound with"):
        mx.viz.to_networkx(executor, {"D": (3, 3)})


def test_layers_say_what_tells_them_apart():
    x = sym.concat(sym.var("a"), sym.var("b"), name="join")
    x = sym.Convolution(x, kernel=(3, 3), stride=(2, 2), num_filter=4, num_group=4, name="conv")
    x = sym.Pooling(sym.LeakyReLU(x, name="act"), global_pool=True, name="pool")
    boxes = {v.id: v for v in DIAGRAMS["written"](mx.viz.subject.Subject(x)).vertices}
    assert (boxes["join"].kind, boxes["act"].kind) == ("view or layout", "elementwise")
    assert boxes["conv"].remarks[-2:] == ["num_filter=4", "num_group=4"]
    assert boxes["pool"].remarks == ["global_pool=True"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("dot", Kind.MATRIX),
        ("elemwise_add", Kind.ELEMENTWISE),
        ("sum", Kind.REDUCTION),
        ("Reshape", Kind.LAYOUT),
        ("transpose", Kind.LAYOUT),
        ("BlockGrad", Kind.LAYOUT),
    ],
)
def test_a_composite_has_the_colour_of_its_subject(name, kind):
    assert kind_of(OPS[name]) is kind
