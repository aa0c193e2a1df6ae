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
    assert "  does not fit in 100 B" in summary(dense(), {"data": (1, 24)}, memory=100)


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


@pytest.mark.parametrize(
    ("layer", "options", "shape", "parameters", "flops"),
    [
        # Looking rows up is free; only making the 10 float indices valid counts.
        (S.Embedding, {"input_dim": 100, "output_dim": 8}, (2, 5), 800, 3 * 10),
        # Each of the 2 * 6 * 4 * 4 results takes 4 * 9 products, and then its bias.
        (S.Convolution, {"kernel": (3, 3), "num_filter": 6}, (2, 4, 6, 6), 222, 192 * 73),
        (
            S.Convolution,
            {"kernel": (3, 3), "num_filter": 6, "num_group": 2, "stride": (2, 2), "no_bias": True},
            (2, 4, 7, 7),
            6 * 2 * 9,
            (2 * 6 * 3 * 3) * 2 * (2 * 9),
        ),
        # Each of the 2 * 4 * 5 inputs is spread over 6 * 3 results.
        (S.Deconvolution, {"kernel": 3, "num_filter": 6, "stride": 2}, (2, 4, 5), 72, 40 * 2 * 18),
        # Three operations for each element, and three for each channel's scale.
        (S.BatchNorm, {"fix_gamma": False}, (2, 4, 5, 5), 8, 3 * 200 + 3 * 4),
    ],
)
def test_layers_against_hand_counts(summary, layer, options, shape, parameters, flops):
    text = summary(layer(S.var("x"), name="layer", **options), {"x": shape})
    assert cells(text, "layer(")[2:] == [f"{parameters:,}", f"{flops:,}", "x"]
    assert f"Total params: {parameters:,}\n" in text


def test_a_training_step_drops_out(summary):
    text = summary(S.Dropout(S.var("data")), {"data": (10, 10)})
    inference, training = map(int, re.findall(r"flops +(\d+)", text))
    assert inference == 0
    assert training >= 200


def test_equal_outputs_are_listed_once(summary):
    text = summary(S.split(S.var("data"), num_outputs=5, name="parts"), {"data": (2, 15)})
    assert cells(text, "parts(")[1] == "5 of (2, 3)"


def test_a_long_name_widens_its_column(summary):
    header, _, *rows = summary(S.exp(S.var("data", shape=(2,)), name="n" * 40)).splitlines()[:4]
    assert {row.index("(2,)") for row in rows} == {header.index("Output")} == {47}
