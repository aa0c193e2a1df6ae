import re

import pytest

import graphlab as mx

S = mx.sym


@pytest.fixture
def summary(capsys):
    def run(*args, **kwargs):
        mx.viz.print_summary(*args, **kwargs)
        return capsys.readouterr().out

    return run


def cells(text, start):
    (line,) = [line for line in text.splitlines() if line.startswith(start)]
    return re.split(r"  +", line)


def dense():
    return S.FullyConnected(S.relu(S.var("data"), name="act"), num_hidden=5, name="fc")


def test_a_flattened_dense_layer(summary):
    text = summary(dense(), shape={"data": ("N", 2, 3, 4)})
    assert cells(text, "fc(") == ["fc(FullyConnected)", "(N, 5)", "125", "245*N", "act"]
    assert cells(text, "data(") == ["data(input)", "(N, 2, 3, 4)", "0"]
    assert "Total params: 125\n" in text
    assert "fc_weight" not in text


def test_a_shared_weight_counts_once(summary):
    net = S.var("data")
    for name in "ab":  # variables of one name are one argument
        net = S.FullyConnected(net, S.var("w"), num_hidden=40, name=name)
    text = summary(net, {"data": (1, 40)})
    assert [cells(text, name)[2] for name in ("a(", "b(")] == ["1,640", "40"]
    assert "Total params: 1,680\n" in text


def test_without_shapes_it_lists_the_layers(summary):
    text = summary(dense())
    assert cells(text, "fc(") == ["fc(FullyConnected)", "act"]
    assert "unknown" in text


def test_the_largest_size_that_fits(summary):
    text = summary(dense(), {"data": ("N", 24)}, memory="1MiB")
    inference, training = re.findall(r"largest N that fits in 1 MiB: ([\d,]+)", text)
    assert inference == f"{(2**20 - 4 * 125) // (4 * (24 + 24 + 5 + 5)):,}"
    assert int(training.replace(",", "")) < int(inference.replace(",", ""))
    assert "  does not fit in 100 bytes" in summary(dense(), {"data": (1, 24)}, memory=100)


@pytest.mark.parametrize("positions", [[0.25, 0.5, 0.6, 1.0], [20, 40, 48, 80]])
def test_positions(summary, positions):
    header = summary(dense(), {"data": (1, 2)}, 80, positions).splitlines()[0]
    assert (header.index("Output"), header.index("Param")) == (20, 40)


def test_names_are_whole_and_only_text(summary):
    name = "é" * 70 + "\x1b[2J\n"
    text = summary(S.exp(S.var("x", shape=(2,)), name=name))
    assert "é" * 70 + r"\x1b[2J\n(exp)  (2,)" in text


@pytest.mark.parametrize(("name", "width"), [("e\u0301", 1), ("層層", 4)])
def test_columns_line_up_in_a_terminal(summary, name, width):
    text = summary(S.exp(S.var("x", shape=(2,)), name=name), positions=[20, 40, 48, 80])
    assert f"{name}(exp){' ' * (15 - width)}(2,)" in text


def test_a_graph_without_a_gradient(summary):
    text = summary(S.linalg.geqrf(S.var("A"))[0], {"A": (3, 3)})
    assert "Inference:\n  flops        36\n" in text
    assert "Training step: not counted" in text


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (("net",), {}, "takes a Symbol"),
        ((dense(), (1, 2)), {}, "must be a dict"),
        ((dense(), {"fc_bias": (5,)}), {}, "needs the shape of 'data'"),
        ((dense(), {"data": ("N", "D")}), {"memory": 10}, "depends on D, N"),
        ((dense(),), {"positions": [1]}, "4 numbers"),
    ],
)
def test_bad_arguments(args, options, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.viz.print_summary(*args, **options)
