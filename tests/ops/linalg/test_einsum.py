import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphlab as mx
from graphlab.errors import MXNetError
from tests.slopes import array, assert_slopes, draw


def assert_same(actual, expected):
    np.testing.assert_allclose(actual.asnumpy(), expected, atol=1e-12, strict=True)


@st.composite
def contractions(draw):
    sizes = {letter: draw(st.integers(0, 3)) for letter in "ijkL"}
    texts, shapes = [], []
    for _ in range(draw(st.integers(1, 4))):
        letters = draw(st.text("ijkL", max_size=3))
        ones = draw(st.sampled_from(["", "", "i", "k"]))
        shape = [1 if letter in ones else sizes[letter] for letter in letters]
        batch = draw(st.sampled_from([None, (), (2,), (3, 1)]))
        at = draw(st.integers(0, len(letters)))
        texts.append(letters if batch is None else f"{letters[:at]}...{letters[at:]}")
        shapes.append((*shape[:at], *(batch or ()), *shape[at:]))
    used = sorted(set("".join(texts)) - {"."})
    output = "".join(draw(st.permutations(used))[: draw(st.integers(0, 3))])
    return ",".join(texts) + draw(st.sampled_from(["", f"->{output}..."])), shapes


@given(contractions(), st.sampled_from(["float64", "complex128", "int32", "bool"]))
def test_einsum_is_numpys(contraction, dtype):
    subscripts, shapes = contraction
    rng = np.random.default_rng(0)
    operands = [np.asarray(rng.integers(-2, 3, shape)).astype(dtype) for shape in shapes]
    assert_same(mx.np.einsum(subscripts, *map(array, operands)), np.einsum(subscripts, *operands))


def test_lists_of_labels_and_mixed_dtypes(rng):
    a, b = draw(rng, (2, 3, 4), "float32"), draw(rng, (4, 5), "complex128")
    for output in ([], [[30, ..., 0]]):
        actual = mx.np.einsum(array(a), [..., 0, 1], array(b), [1, 30], *output, optimize=True)
        assert_same(actual, np.einsum(a, [..., 0, 1], b, [1, 30], *output))


def test_a_wider_dtype():
    v = np.int8([100, 100])
    assert_same(mx.np.einsum("i,i", array(v), array(v), dtype="int64"), np.int64(20000))
    with pytest.raises(MXNetError, match="cast safely"):
        mx.np.einsum("i", array(v), dtype="uint8")


def test_a_chain_starts_at_its_thin_end():
    # Starting at the left would take 8 TB.
    v = mx.np.ones((1_000_000,), dtype="float64")
    assert mx.np.einsum("i,j,j->i", v, v, v).asnumpy()[0] == 1e6


def test_einsum_infers_an_operand():
    out = mx.sym.np.einsum("bi,ij,j->b", *(mx.sym.var(name).as_np_ndarray() for name in "xwv"))
    assert out.infer_shape(x=(5, 3), v=(4,))[:2] == ([(5, 3), (3, 4), (4,)], [(5,)])


def test_higher_derivatives(rng):
    x = draw(rng, (3, 3), "complex128")
    assert_slopes(lambda x: mx.np.einsum("ii,ij,kj->k", x, x, x), x, rng, 3)


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij,jk", "subscript 'j'.*3 and 2"),
        ("ii,jk", "calls 'i' must match"),
        ("ij", "describes 1 operands, not 2"),
        ("i,jk", "does not fit operand 0"),
        ("ij,kl->m", "'m' must occur once"),
        ("i.,jk", "letters"),
        ("...,ij->ij", "output needs"),
    ],
)
def test_errors(subscripts, message):
    with pytest.raises(MXNetError, match=rf"np\.einsum.*{message}"):
        mx.np.einsum(subscripts, mx.np.ones((2, 3)), mx.np.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["complex128", "int8"])
def test_its_kin_are_numpys(dtype, rng):
    a, b = (5 * draw(rng, (3, 2, 4))).astype(dtype), draw(rng, (2, 3))
    for name, arguments in [
        ("trace", (a,)),
        ("trace", (a, -1, 2, 0)),
        ("diagonal", (a, 1, -1, 1)),
        ("diagonal", (a, 7)),
        ("outer", (a, b)),
        ("kron", (a, b)),
        ("kron", (b[0], a)),
        ("tril", (a, 1)),
        ("triu", (b[0], -1)),
    ]:
        given = [array(x) if isinstance(x, np.ndarray) else x for x in arguments]
        assert_same(getattr(mx.np, name)(*given), getattr(np, name)(*arguments))
