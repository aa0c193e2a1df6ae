"""Draw a Gaussian process with its gradient, and the memory that a training step takes.

Usage: python examples/draw_gaussian_process.py [FOLDER]
The README's pictures are the two SVG files that this writes.
"""

import sys
from pathlib import Path

import graphlab as mx

sym, N = mx.sym, mx.Dim("N")
lag2 = sym.var("lag2", shape=(N, N))  # the squared distances between the inputs
y = sym.var("y", shape=(N, 1))
decay = sym.var("decay", shape=(1,))
noise = sym.var("noise", shape=(N,))

signal = sym.exp(sym.broadcast_mul(lag2, decay, name="exponent"), name="signal")
K = sym.elemwise_add(signal, sym.linalg.makediag(noise, name="D"), name="K")
L = sym.linalg.potrf(K, name="L")
z = sym.linalg.trsm(L, y, alpha=0.5**0.5, name="z")
fit = sym.sum(sym.square(z, name="z2"), name="fit")
loss = sym.elemwise_add(fit, sym.linalg.sumlogdiag(L, name="logdet"), name="loss")

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
learned = ["decay", "noise"]
mx.viz.export(loss, folder / "gp-graph.svg", view="gradient", wrt=learned, collapse=True)
executor = loss.simple_bind(mx.cpu(), grad_req=dict.fromkeys(learned, "write"), N=256)
mx.viz.export(executor, folder / "gp-memory.svg", view="memory")
print(f"Wrote gp-graph.svg and gp-memory.svg in {folder.resolve()}")
print(executor.memory_plan)
