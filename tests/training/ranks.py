"""What each rank does in test_distributed.py: `python ranks.py SCENARIO`."""

import os
import sys
import time

if sys.argv[1] == "absent" and os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
    raise OSError("no shard here")

import numpy as np

import graphlab as mx
from graphlab.errors import DistributedError
from graphlab.training import _cluster

kv = mx.kv.create("dist_sync")
rank = kv.rank
X = np.random.default_rng(0).normal(size=(24, 3))
y = X.sum(axis=1) > 0


def network(normalized=False, hidden=4):
    net = mx.sym.var("data")
    net = mx.sym.BatchNorm(net, name="norm") if normalized else net
    net = mx.sym.tanh(mx.sym.FullyConnected(net, num_hidden=hidden, name="fc1"))
    net = mx.sym.FullyConnected(net, num_hidden=2, name="fc2")
    return mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"))


def fit(module, rows=slice(None), batch=4, seed=0, kvstore="dist_sync", rate=0.5):
    mx.random.seed(seed)
    module.fit(
        mx.io.NDArrayIter(X[rows], y[rows], batch),
        kvstore=kvstore,
        optimizer_params={"learning_rate": rate, "momentum": 0.9, "wd": 0.01},
        initializer=mx.init.Xavier(),
        num_epoch=2,
    )
    return module


def flat(module, group=0):
    return np.concatenate([x.asnumpy().ravel() for x in module.get_params()[group].values()])


def assert_same_on_all_ranks(values):
    from mpi4py import MPI

    np.testing.assert_array_equal(*MPI.COMM_WORLD.allgather(values))


def store():
    assert (kv.num_workers, kv.type) == (2, "dist_sync")
    _cluster._BUCKET_BYTES = 40
    dtypes = ["float32", "float16", "float32", "int64", "complex64", "float32", "float32"]
    shapes = [(2, 3), (3,), (), (2,), (2,), (50,), (0, 2)]
    keys = list("abcdefg")
    ones = [mx.np.ones(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    pulled = [x * 0 for x in ones]
    kv.broadcast(keys, [x * (7 + rank) for x in ones], pulled)
    assert all((x == 7).all() for x in pulled)
    order = -1 if rank else 1
    values = [[x * i, x * (rank + 1)] for i, x in enumerate(ones)]
    kv.pushpull(keys[::order], values[::order], pulled[::order])
    assert all((x == 2 * i + 3).all() for i, x in enumerate(pulled))
    kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
    kv.pushpull("a", ones[0], pulled[0])
    assert (pulled[0] == 2).all()


def training():
    alone = flat(fit(network(), batch=8, kvstore="local"))
    module = fit(network(), slice(rank, None, 2), seed=rank)
    np.testing.assert_allclose(flat(module), alone, atol=1e-5)
    assert_same_on_all_ranks(flat(module))
    uneven = (np.arange(24) % 8 < 3) == rank
    uneven = fit(network(), uneven, batch=3 if rank else 5)
    np.testing.assert_allclose(flat(uneven), alone, atol=1e-5)

    module.init_params(mx.init.Normal(), force_init=True)
    assert_same_on_all_ranks(flat(fit(module, slice(rank, None, 2))))

    alone = flat(fit(network(True), batch=8, kvstore="local"), 1)
    states = flat(fit(network(True), slice(rank, None, 2)), 1)
    np.testing.assert_allclose(states[:3], alone[:3], atol=1e-6)  # the moving mean
    assert_same_on_all_ranks(states)


def disagreements():
    import pytest

    def init(key, size, dtype="float32"):
        return lambda: mx.kv.create("dist_sync").init(key, mx.nd.ones(size, dtype=dtype))

    for act, message in [
        (init("w", 2 + rank), r"'w' \(float32, shape \(2,\)\) where rank 1 has .* \(3,\)"),
        (init("vw"[rank], 2), "rank 0 has 'v' .* rank 1 has 'w'"),
        (init("w", 2, ["float32", "int32"][rank]), "float32.*int32"),
        (lambda: fit(network(hidden=4 + rank)), "fc1_bias"),
        (lambda: fit(network(), slice(8 + 4 * rank)), "0 has finished epoch 0, .* 1 takes step 3"),
        (lambda: fit(network(), rate=1 + rank), "learning_rate 1,.*learning_rate 2,"),
    ]:
        _cluster.world.cache_clear()
        for _ in range(2):  # and it stays broken
            with pytest.raises(DistributedError, match=message):
                act()


def finalize():
    import pytest
    from mpi4py import MPI

    if rank == 1:
        MPI.Finalize()
    else:
        with pytest.raises(DistributedError, match="rank 1 has ended"):
            kv.init("late", mx.nd.ones(2))


def threads():
    import threadpoolctl

    share = max(1, os.cpu_count() // 2)
    assert all(pool["num_threads"] <= share for pool in threadpoolctl.threadpool_info())


def agree():
    store()
    training()
    threads()
    disagreements()
    finalize()
    print("passed")


def fail():
    raise ValueError("a bad shard")


def stuck():
    _cluster._GRACE_SECONDS = 0.2
    fail()


ENDINGS = {
    "raise": fail,
    "stuck": stuck,
    "exit": lambda: sys.exit("out of data"),
}

if sys.argv[1] == "agree":
    agree()
elif rank == 1:
    ENDINGS[sys.argv[1]]()
elif sys.argv[1] == "stuck":
    time.sleep(1000)
else:
    kv.init(0, mx.nd.ones(2))
