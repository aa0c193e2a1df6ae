import pytest

import graphlab as mx


@pytest.fixture(scope="session")
def loss():
    sym = mx.sym
    K = sym.exp(sym.negative(sym.var("D", shape=("N", "N")), name="minus"), name="K")
    z = sym.linalg.trsm(sym.linalg.potrf(K, name="L"), sym.var("y", shape=("N", 1)), name="z")
    return sym.sum(sym.square(z, name="z2"), name="loss")


@pytest.fixture(scope="session")
def executor(loss):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_BACKEND", "native")
        return loss.simple_bind(mx.cpu(), grad_req={"D": "add", "y": "null"}, N=20)


@pytest.fixture(scope="session")
def awkward_names():
    return [
        *("tower:0", "tower_0", 'say "hi"', "it's", "a\\", r"\N\G\l", "two words", "a -> b"),
        *("<script>window.hacked=1</script>", "</script><img src=x onerror='hacked=1'>", "<b>"),
        *("&amp;", "größe 日本", "node", "-->", "]]>", "{a|b}", "$title", "`*x*`", "#35;", "end"),
    ]


@pytest.fixture(scope="session")
def awkward(awkward_names):
    x = mx.sym.var(awkward_names[0], shape=(2,))
    for name in [*awkward_names[1:], "", " ", "bell\a\n\0\ud800", "long" * 9000]:
        x = mx.sym.sin(x, name=name, attr={"note": name})
    return x


@pytest.fixture(scope="session")
def chain():
    def build(count):
        x = weight = mx.sym.var("w", shape=(2,))
        for index in range(count - 1):
            x = mx.sym.elemwise_mul(x, weight, name=f"n{index}")
        return x

    return build
