"""A typed program. mypy must accept it through the installed stubs, and a test runs it."""

from typing import assert_type

import numpy as np

import graphlab as mx
from graphlab import autograd, nd
from graphlab.autograd import record
from graphlab.io import NDArrayIter

data = mx.sym.var("data", shape=("N", 4))
hidden = mx.sym.FullyConnected(data, num_hidden=3, name="fc", lr_mult=2).relu()
assert_type(hidden * 2 + 1, mx.sym.Symbol)
assert_type(mx.sym.linalg.syrk(hidden).sum(axis=(0, 1)), mx.sym.Symbol)
left, right = mx.sym.split(data, num_outputs=2, axis=1)
singular_values = mx.sym.np.linalg.svd(left.as_np_ndarray())[1]
executor = mx.sym.Group([hidden, singular_values]).simple_bind(mx.cpu(), N=5)
assert_type(executor.forward(data=np.ones((5, 4)))[0], nd.NDArray)

A = nd.eye(3) + nd.random.uniform(0, 0.1, shape=(3, 3))
A.attach_grad()
with record(), autograd.train_mode():
    loss = nd.linalg.sumlogdiag(nd.linalg.potrf(nd.dot(A, A, transpose_b=True))).exp()
assert_type(loss, nd.NDArray)
loss.backward()
print(A.grad.asnumpy(), executor.grad_dict["fc_weight"].asnumpy())
nd.sgd_update(A, A.grad, lr=0.1, out=A)

x = mx.np.linspace(0, 1, 4, dtype=mx.np.float64)
assert_type(mx.np.outer(x, x).cumsum(0), mx.np.ndarray)
assert_type(mx.npx.softmax(mx.np.concatenate([x, 1 - x])), mx.np.ndarray)
curvature = mx.hessian(lambda v: mx.np.sin(v).sum())(x)

module = mx.mod.Module(mx.sym.SoftmaxOutput(hidden, name="softmax"))
batches = NDArrayIter(np.ones((8, 4)), np.zeros(8), batch_size=4)
module.fit(batches, optimizer=mx.optimizer.Adam(), initializer=mx.init.Xavier(), num_epoch=1)
assert_type(mx.kv.create("local"), mx.kvstore.KVStore)
