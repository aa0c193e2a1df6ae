"""Train a network on handwritten digits, with each process taking a shard of the examples.

    mpiexec -n 2 python examples/train_distributed.py

It needs the extra `mpi`. Any number of processes that divides the batch reaches the same weights,
to rounding.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import graphlab as mx

parser = argparse.ArgumentParser(description="Train on shards of the digits.")
parser.add_argument("--batch", type=int, default=128, help="examples a step, over all processes")
parser.add_argument("--channels", type=int, default=16)
parser.add_argument("--epochs", type=int, default=4)
parser.add_argument("--kvstore", default="dist_sync")
parser.add_argument("--save", metavar="PREFIX", help="write a checkpoint at the end")
args = parser.parse_args()

kv = mx.kv.create(args.kvstore)
digits = np.load(Path(__file__).parent / "data/digits.npz")
images, labels = digits["images"].reshape(-1, 1, 8, 8) / 16, digits["labels"]
count = 1536 // args.batch * args.batch  # so that every shard has the same number of batches
shard = slice(kv.rank, count, kv.num_workers)
train = mx.io.NDArrayIter(images[shard], labels[shard], args.batch // kv.num_workers)

net = mx.sym.var("data")
for name in ("conv1", "conv2", "conv3"):
    net = mx.sym.Convolution(net, kernel=(3, 3), pad=(1, 1), num_filter=args.channels, name=name)
    net = mx.sym.relu(net)
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=10, name="fc"), name="softmax")

mx.random.seed(0)
module, ends = mx.mod.Module(net), []
module.fit(
    train,
    kvstore=kv,
    optimizer="adam",
    optimizer_params={"learning_rate": 0.005},
    initializer=mx.init.Xavier(),
    num_epoch=args.epochs,
    batch_end_callback=lambda _: ends.append(time.perf_counter()),
)

if kv.rank == 0:
    ((_, accuracy),) = module.score(mx.io.NDArrayIter(images[1536:], labels[1536:], 87), "acc")
    step = 1000 * np.median(np.diff(ends))
    print(f"{kv.num_workers} processes: {step:.1f} ms a step, test accuracy {accuracy:.3f}")
    if args.save:
        module.save_checkpoint(args.save, args.epochs)
