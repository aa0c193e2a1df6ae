"""Nothing of graphlab's own goes through Python in a compiled pass, but for a few ops."""

import subprocess
import sys

import numpy as np

import graphlab as mx
from graphlab.executor.native import jit
from graphlab.executor.native.backend import Native
from graphlab.ir.graph import Node

THROUGH_PYTHON = {
    "the user's own code": "Custom _gl_custom_backward",
    "a routine of SciPy's": "_gl_geev",
    "the data decide the number of steps": "_gl_principal_funm",
    "rare derivatives, with a case for each kind of tie or rank": (
        "_gl_cofactor_derivative _gl_funm_in_eigenbasis _gl_inverse_pair_sums"
    ),
    "checks that word an error or a warning": "_gl_finite_values _gl_report _gl_unrounded",
}
ALLOWED = {name for names in THROUGH_PYTHON.values() for name in names.split()}
OPS = [op for op in map(mx.ops.get, mx.ops.list_ops()) if op.is_builtin]


def interpreted_ops(op, sample, dtype, rng):
    values = {f"x{i}": domain.draw(rng, dtype) for i, domain in enumerate(sample.inputs)}
    arrays = {name: mx.np.array(x, x.dtype) for name, x in values.items()}
    grads = {name: mx.np.zeros_like(x) for name, x in arrays.items() if x.dtype.kind in "fc"}
    entries = [mx.sym.var(name)._outputs[0] for name in arrays]
    symbol = mx.sym.Symbol(Node(op, entries, op.signature.read_attrs(sample.attrs)).outputs)
    try:
        return symbol.bind(mx.cpu(), arrays, grads, aux_states=arrays).interpreted_ops
    except mx.errors.GradientError:
        return symbol.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays).interpreted_ops


# In a process of its own, because the kernels that it leaves uncompiled are remembered.
PROGRAM = """
from tests.executor.native.test_coverage import census
print(*census())
"""


class Uncompiled(jit.Address):
    def request(self):
        pass

    def __index__(self):
        return 8


def census():
    jit.define = lambda source, *functions, **_: [Uncompiled() for _ in functions]
    Native.link = lambda *_: []
    found, rng = set(), np.random.default_rng(0)
    with mx.np_shape(True):
        for op in OPS:
            for sample in op.samples:
                try:
                    found.update(interpreted_ops(op, sample, "float64", rng))
                except mx.errors.DTypeError:
                    found.update(interpreted_ops(op, sample, "complex128", rng))
    return found


def test_only_the_listed_ops_are_interpreted(monkeypatch, pytestconfig):
    monkeypatch.chdir(pytestconfig.rootpath)
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    found = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert set(found.split()) == ALLOWED
