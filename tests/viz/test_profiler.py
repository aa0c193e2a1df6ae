import itertools
import json

import numpy as np
import pytest

import graphlab as mx
from graphlab.ir import watch
from tests.graphs import bind, random_graph

S = mx.sym


@pytest.fixture(autouse=True)
def clean_profiler():
    yield
    mx.profiler.set_state("stop")
    mx.profiler.set_config(filename="profile.json")
    mx.profiler.dumps(reset=True)


def rows(**options):
    return json.loads(mx.profiler.dumps(format="json", **options))["Time"]["operator"]


def model():
    product = S.dot(S.var("x"), S.var("w"), name="product")
    loss = S.sum(S.tanh(product, name="squash"), name="total")
    return bind(loss, {"x": np.ones((4, 3)), "w": np.ones((3, 2))})


def step(executor):
    outputs = executor.forward(is_train=True)
    executor.backward()
    return [array.asnumpy() for array in (*outputs, *executor.grad_arrays)]


def test_each_node_has_rows_even_if_it_is_fused(backend):
    executor = model()
    with mx.profiler.profile():
        for _ in range(3):
            step(executor)
    counts = {label: row["Count"] for label, row in rows().items()}
    assert counts["product (dot)"] == counts["squash (tanh)"] == counts["total (sum)"] == 3
    assert counts["product (dot) backward"] == 6
    assert "squash (tanh) backward" in counts
    assert ("squash (tanh) *" in mx.profiler.dumps()) == (backend == "native")


@pytest.mark.parametrize("seed", range(3))
def test_watching_changes_no_result(seed, backend):
    executor = bind(*random_graph(seed, length=6))
    plain = step(executor)
    with mx.profiler.profile(), mx.debug_nans():
        np.testing.assert_equal(step(executor), plain)


def test_the_trace_and_the_table_agree(tmp_path):
    executor = model()
    mx.profiler.set_config(profile_all=True, aggregate_stats=True, filename=tmp_path / "t.json")
    mx.profiler.set_state("run")
    step(executor)
    mx.profiler.dump()
    step(executor)  # `dump` has stopped it
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert {event["ph"] for event in events} == {"X"}
    assert (events[0]["name"], events[0]["cat"]) == ("product (dot)", "forward")
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(events))
    total = sum(row["Total"] for row in rows().values())
    assert 1e3 * total == pytest.approx(sum(event["dur"] for event in events))


def test_jit_and_eager_calls(backend):
    gradient = mx.grad(lambda A: mx.np.sum(mx.np.tanh(mx.np.dot(A, A))))
    with mx.profiler.profile():
        gradient(np.eye(3))
    label = f"test_profiler.py:{gradient.__wrapped__.__code__.co_firstlineno} (np.dot)"
    assert {label, f"{label} backward"} <= rows().keys()

    x = mx.nd.ones((3,))
    x.attach_grad()
    with mx.profiler.profile():
        for _ in range(3):  # by the third time, autograd would replay a cached pass
            with mx.autograd.record():
                y = mx.nd.sin(x)
            y.backward()
    assert rows()["sin"]["Count"] == 3
    assert rows()["sin backward"]["Count"] == 6


def test_a_merged_kernel_is_split_by_flops():
    A = S.var("A")
    out = S.exp(S.linalg.gemm2(A, A))
    executor = out.simple_bind(grad_req="null", A=(64, 4, 4))
    with mx.profiler.profile():
        executor.forward()
    exponential, product = (row["Total"] for row in rows(ascending=True).values())
    assert product == pytest.approx(8 * exponential)


def test_the_steps_inside_loops_and_branches_have_rows(backend):
    def step(x, s):
        arms = (lambda: S.exp(s, name="taken")), (lambda: S.sin(s, name="idle"))
        return [], S.contrib.cond(S.sum(x, name="test"), *arms, name="if")

    _, last = S.contrib.foreach(step, S.var("x"), S.var("s"), name="loop")
    executor = last.simple_bind(grad_req="null", x=(5, 2), s=(2,))
    with mx.profiler.profile():
        executor.forward(x=np.ones((5, 2)))
    counts = {label.split()[0]: row["Count"] for label, row in rows().items()}
    assert counts["taken"] == 5 and {"loop", "if", "test"} <= counts.keys() and "idle" not in counts


def test_pause_reset_and_order():
    x = mx.nd.ones((2,))
    mx.profiler.resume()
    assert not watch.is_on()
    mx.profiler.set_state("run")
    mx.nd.exp(mx.nd.sin(mx.nd.exp(x)))
    mx.profiler.pause()
    mx.nd.cos(x)
    mx.profiler.resume()
    assert list(rows(sort_by="count", ascending=True)) == ["sin", "exp"]
    assert list(rows(sort_by="count", reset=True)) == ["exp", "sin"]
    assert rows() == {}
    assert "Total: 0.0000 ms" in mx.profiler.dumps()


def test_when_it_is_off_nothing_is_built():
    executor = model()
    step(executor)
    assert "_stepwise" not in vars(executor._compiled.program)
    assert rows() == {}


@pytest.mark.parametrize(
    "call",
    [
        lambda: mx.profiler.set_state("go"),
        lambda: mx.profiler.set_config(file="x"),
        lambda: mx.profiler.set_config(filename=3),
        lambda: mx.profiler.dumps(format="xml"),
        lambda: mx.profiler.dumps(sort_by="name"),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(mx.MXNetError, match="profiler"):
        call()
