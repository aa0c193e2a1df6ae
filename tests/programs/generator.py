"""Random programs that run alike on NumPy and on graphlab.

A program is drawn while it runs. Its choices follow from its seed and from shapes alone, so NumPy
gets the same program in any precision. `F` is one of the dialects.
"""

import math
import random

import numpy as np

SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 8, 9, 17, 33)
MAX_ELEMENTS = 40_000
MAX_TURNS = 150
"""Of all the loops around a step together, since the reference runs them in Python."""


def constant(shape, phase=0):
    return np.cos(np.arange(math.prod(shape)) * 1.7 + phase).reshape(shape)


def broadcasts(shape, target):
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(own in (1, size) for own, size in pairs)


class Block:
    """The body of a function. Each step takes a float array, and gives another."""

    def __init__(self, F, seed, floats, integers, *, turns=1, depth=0, order=0):
        """Inside a derivative, whose `order` is above 0, no step has a kink or a jump."""
        self.F, self.np, self.rng = F, F.np, random.Random(seed)
        self.floats, self.integers = list(floats), list(integers)
        self.turns, self.depth, self.order = turns, depth, order
        self.unread, self.steps_left = set(), 0

    def run(self, steps):
        """The results that no later step reads."""
        self.steps_left = steps
        while self.steps_left > 0:
            self.steps_left -= 1
            kinds = [self.unary, self.binary, self.view, self.write] * 3
            kinds += [self.reduce, self.product, self.gather, self.select] * 2
            kinds += [self.cast, self.count, self.join, self.pairs, self.slices, self.solve]
            if self.depth < 3 and self.steps_left > 1:
                kinds += [self.scan, self.fori_loop, self.while_loop, self.cond, self.vmap]
                kinds += [self.jit, self.derivative]
            x = self.read(-1 - int(self.rng.expovariate(0.9)))
            y = self.rng.choice(kinds)(x)
            self.unread.add(len(self.floats))
            self.floats.append(y if y.size <= MAX_ELEMENTS else y.mean(axis=0))
        return [self.floats[place] for place in sorted(self.unread)]

    def chance(self, probability):
        return self.rng.random() < probability

    def either(self, *functions):
        return self.rng.choice(functions)()

    def read(self, place):
        self.unread.discard(place := place % len(self.floats))
        return self.floats[place]

    def resized(self, x, shape):
        size = math.prod(shape)
        if x.size >= size:
            return x.reshape(-1)[:size].reshape(shape)
        return self.np.tile(x.reshape(-1), -(-size // x.size))[:size].reshape(shape)

    def partner(self, shape):
        """An array that broadcasts to the shape."""
        fitting = [i for i, x in enumerate(self.floats) if broadcasts(x.shape, shape)]
        if fitting and self.chance(0.6):
            return self.read(self.rng.choice(fitting))
        smaller = tuple(self.rng.choice((size, size, 1)) for size in shape)
        if self.chance(0.25):
            return self.F.array(constant(smaller, self.rng.randrange(2)))
        return self.resized(self.read(self.rng.randrange(len(self.floats))), smaller)

    def exactly(self, shape):
        return self.np.broadcast_to(self.partner(shape), shape)

    def indices(self, shape, size):
        """They may repeat, and may count from the end."""
        x = self.rng.choice(self.integers[-2:] if self.chance(0.6) else self.integers)
        x = x if x.shape == shape else self.resized(x, shape)
        x = x if size < 128 else x.astype("int32")
        return x % size - size if self.chance(0.2) else x % size

    def flags(self, shape):
        kind = self.rng.randrange(8)
        if kind == 0:
            return self.F.array(np.full(self.rng.choice([(), shape]), self.chance(0.5)))
        if kind == 1:
            return self.flags(shape) & ~self.flags(shape)
        if kind == 2:
            return self.flags(shape) | self.flags(shape)
        if kind < 5 or self.order:
            return self.indices(shape, 3) % 2 == 0
        return self.partner(shape) > 0.1234

    def cut(self, size):
        start, stop = sorted(self.rng.sample(range(size + 1), 2))
        backward = slice(stop - 1, start - 1 if start else None, self.rng.choice((-1, -2)))
        forward = slice(start, stop, self.rng.choice((1, 1, 2, 3)))
        return self.rng.choice([slice(None), forward, forward, backward])

    def key(self, shape, *, traced):
        front = self.rng.choice([(), (), (self.rng.choice(SIZES),), (2, 3)])
        key = []
        for size in shape[: self.rng.randint(1, 3)]:
            if self.chance(0.6 if traced else 0.2):
                key.append(self.indices(front, size) if traced else self.rng.randrange(-size, size))
            else:
                key.append(slice(None) if traced and self.chance(0.8) else self.cut(size))
        return tuple(key)

    def unary(self, x):
        xp = self.np
        return self.either(
            lambda: xp.tanh(x),
            lambda: xp.sin(x),
            lambda: -x,
            lambda: x * self.rng.choice((1, 0.75, -0.5, 0)) + self.rng.choice((0, 0.25)),
            lambda: x / self.F.array(self.rng.choice((1.0, 2.0, 3.0))),
            lambda: xp.cos(x) ** self.rng.choice((0, 1, 2, 3, 5)),
            lambda: (1 + x * x) ** self.rng.choice((-2, -1, -0.5, 0.25, 0.5)),
            lambda: (1 + x * x) ** self.F.array(self.rng.choice((-3.0, -1.5, 0.0, 0.5))),
            lambda: xp.log1p(x * x),
            lambda: xp.exp(-x * x),
        )

    def binary(self, x):
        x, y = self.rng.sample([x, self.partner(x.shape)], 2)
        return self.either(
            lambda: x + y,
            lambda: x - y,
            lambda: x * self.np.tanh(y),
            lambda: x * y / 2,
            lambda: x / (1 + y * y),
        )

    def select(self, x):
        y = self.partner(x.shape)
        if not self.order and self.chance(0.3):
            return self.rng.choice([self.np.maximum, self.np.minimum])(x, y + 0.0123)
        if self.chance(0.2):
            return x * self.flags(x.shape)
        return self.np.where(self.flags(x.shape), *self.rng.sample([x, y], 2))

    def cast(self, x):
        return x.astype(self.rng.choice([self.F.narrow, self.F.narrow, "float64"]))

    def count(self, x):
        n = self.indices(x.shape, 7).astype(self.rng.choice(["int8", "int32", "int64"]))
        n = self.either(
            lambda: n * 3 - 5,
            lambda: (n - 3) // 2,
            lambda: self.np.abs(n - 2) ** 2,
            lambda: n + self.flags(x.shape),
            lambda: self.np.where(self.flags(x.shape), n, -n),
        )
        self.integers.append(n)
        return x + n.astype(x.dtype) / 16

    def view(self, x):
        order = self.rng.sample(range(x.ndim), x.ndim)
        wider = tuple(self.rng.choice(SIZES[:8]) if size == 1 else size for size in x.shape)
        return self.either(
            lambda: x.transpose(order),
            lambda: x.reshape([x.shape[axis] for axis in order]),
            lambda: x.squeeze(),
            lambda: self.np.expand_dims(x, self.rng.randint(0, x.ndim)) if x.ndim < 4 else x,
            lambda: self.np.broadcast_to(x, wider),
            lambda: x[self.key(x.shape, traced=False)],
        )

    def reduce(self, x):
        if not x.ndim:
            return self.exactly((self.rng.choice(SIZES), self.rng.choice(SIZES))) + x
        axes = tuple(self.rng.sample(range(x.ndim), self.rng.randint(1, min(x.ndim, 2))))
        if self.chance(0.2):
            return self.np.cumsum(x, axis=axes[0]) / x.shape[axes[0]]
        kinds = [self.np.mean] * 3 + [self.np.max, self.np.min] * (not self.order)
        return self.rng.choice(kinds)(x, axis=axes, keepdims=self.chance(0.5))

    def join(self, x):
        parts = self.rng.sample([x, self.exactly(x.shape)], 2)
        if not x.ndim:
            return self.np.stack(parts)
        return self.np.concatenate(parts, axis=self.rng.randrange(x.ndim))

    def laid_out(self, shape):
        """A matrix by rows, by columns, with gaps or backward."""
        m, n = shape
        return self.either(
            lambda: self.exactly((m, n)),
            lambda: self.exactly((n, m)).T,
            lambda: self.exactly((m + 1, 2 * n))[1:, ::2],
            lambda: self.exactly((n, m + 2))[::-1, 1:-1].T,
        )

    def product(self, x):
        x, n = x if x.ndim else x[None], self.rng.choice((1, 1, *SIZES))
        inner, outer = x.shape[-1], x.shape[max(x.ndim - 2, 0)]
        if max(inner, outer) * n > MAX_ELEMENTS:
            n = 1
        y = self.either(
            lambda: x @ self.laid_out((inner, n)) / inner,
            lambda: x @ self.laid_out((inner, 2))[:, 1] / inner,
            lambda: self.laid_out((n, outer)) @ x / outer,
            lambda: x @ x.swapaxes(-1, max(x.ndim - 2, 0)) / inner if outer < 50 else x,
        )
        return self.np.tanh(y + self.partner(y.shape) if self.chance(0.4) else y)

    def solve(self, x):
        if x.ndim < 2 or x.shape[-2] > 40:
            return self.product(x)
        linalg, root = self.np.linalg, self.np.tanh(x)
        K = root @ root.swapaxes(-1, -2) / x.shape[-1] + self.np.eye(x.shape[-2], dtype=x.dtype)
        return self.either(
            lambda: linalg.solve(K, x),
            lambda: linalg.solve(linalg.cholesky(K), x),
            lambda: linalg.inv(K),
            lambda: linalg.slogdet(K)[1] / x.shape[-2],
        )

    def pairs(self, x):
        """A function of all differences between two sets of points."""
        width = self.rng.randint(2, 8)
        count = 91 if self.turns == 1 and self.chance(0.1) else self.rng.choice(SIZES[3:])
        first = self.resized(x, (count, 1, width))
        terms = first - self.partner((count + 1, width)) + self.exactly((count + 1, 1))
        for _ in range(self.rng.randrange(3)):
            terms = self.either(
                lambda t=terms: self.unary(t),
                lambda t=terms: t * self.partner((width,)),
                lambda t=terms: self.np.where(self.flags((width,)), t, first),
            )
        reduction = self.rng.choice([self.np.mean] * 2 + [self.np.max] * (not self.order))
        axes = self.rng.choice([-1, -1, (0, 2), (0, 1), 1, None])
        if not self.order and self.chance(0.2):
            counting = self.rng.choice([self.np.any, self.np.all, self.np.max, self.np.sum])
            return counting(terms > 0.1234, axis=axes).astype(x.dtype) % 3
        return self.np.tanh(reduction(terms, axis=axes))

    def gather(self, x):
        return x[self.key(x.shape, traced=True)]

    def slices(self, x):
        """Reads whose gradients overlap."""
        first, second = (x[self.key(x.shape, traced=False)] for _ in range(2))
        return self.np.sin(first) + second.mean()

    def write(self, x, *, traced=0.5):
        for _ in range(self.rng.choice((1, 1, 2, 3)) if x.ndim else 0):
            key = self.key(x.shape, traced=self.chance(traced))
            old = x[key]
            update = self.either(
                lambda old=old: self.partner(old.shape),
                lambda old=old: self.np.sin(old) + self.partner(old.shape) / 4,
                lambda old=old, x=x: self.resized(x[self.key(x.shape, traced=False)], old.shape),
            )
            if self.chance(0.1):
                x = self.F.assign(x, key, 0.5)
            elif self.chance(0.6):
                x = self.F.assign(x, key, update)
            else:
                x = self.F.add_at(x, key, self.np.tanh(update).astype(x.dtype) / 8)
        return x

    def inner(self, *, turns=1, order=0):
        """A function that runs new steps, and gives an array like its last float argument."""
        seed, steps = self.rng.random(), self.rng.randint(1, min(max(self.steps_left, 1), 6))
        self.steps_left -= steps
        floats, integers = list(self.floats), list(self.integers)
        place = {"turns": self.turns * turns, "depth": self.depth + 1, "order": self.order + order}

        def function(*arguments, index=None):
            counters = [] if index is None else [index]
            block = Block(self.F, seed, [*floats, *arguments], integers + counters, **place)
            return block.updated(arguments[-1], steps)

        return function

    def updated(self, x, steps):
        if x.ndim and self.chance(0.4):  # a few elements, which a loop writes in place
            self.floats.append(self.gather(x))
            self.run(steps - 1)
            return self.write(x, traced=0.9)
        terms = [y if broadcasts(y.shape, x.shape) else y.mean() for y in self.run(steps)]
        return (0.7 * x + 0.3 * self.np.tanh(sum(terms))).astype(x.dtype)

    def length(self, x):
        most = MAX_TURNS // self.turns if x.size < 3000 else 3
        return min(self.rng.choice((1, 2, 3, 3, 5, 9, 33, 40)), max(most, 1))

    def carry(self, x):
        if self.chance(0.25):
            return self.resized(x, self.rng.choice([(1030,), (35, 30), (3, 40, 9)]))
        return x

    def scan(self, x):
        x = self.carry(x)
        length = self.length(x)
        rows = self.exactly((length, *self.rng.choice([(), (3,), (2, 2)])))
        body, kind = self.inner(turns=length), self.rng.randrange(4)

        def step(carry, row):
            old, other = carry
            new = body(other, row[0], old, index=row[1])
            return ((other, new) if kind == 0 else (new, old if kind == 1 else other)), (
                old if kind == 2 else new.reshape(-1)[-2:]
            )

        data = rows, self.indices((length,), 50)
        (x, other), ys = self.F.scan(step, (x, x / 2), data, reverse=self.chance(0.3))
        return self.either(lambda: x, lambda: ys, lambda: x - other + ys.mean())

    def fori_loop(self, x):
        x = self.carry(x)
        length = self.length(x)
        body = self.inner(turns=length)
        upper = length if self.chance(0.6) else self.indices((), length + 1).astype("int64")
        zero = self.F.array(np.int64(0))
        return self.F.fori_loop(0, upper, lambda i, x: body(x, index=zero + i), x)

    def while_loop(self, x):
        x = self.carry(x)
        length = self.length(x)
        body, start = self.inner(turns=length), self.indices((), 3).astype("int64")

        def step(state):
            i, clock, x = state
            pace = 1 if self.order else 1 + self.np.cos(x.mean().astype("float64")) ** 2
            return i + 1, clock + pace, body(x, index=i)

        state = start, start.astype("float64") + 0.0123, x
        _, clock, x = self.F.while_loop(lambda state: state[1] < length, step, state)
        return x + (clock / 64).astype(x.dtype)

    def cond(self, x):
        """Each root is NaN where its arm is not taken."""
        other = self.inner() if self.chance(0.7) else lambda x: x
        then, otherwise = self.rng.sample([self.inner(), other], 2)
        flag = self.flags(())
        sign = flag.astype(x.dtype) * 2 - 1
        return self.F.cond(
            flag,
            lambda x: then(x) * self.np.sqrt(sign + self.np.cos(x) / 4),
            lambda x: otherwise(x) * self.np.sqrt(self.np.sin(x) / 4 - sign),
            x,
        )

    def jit(self, x):
        return self.F.jit(self.inner())(x)

    def vmap(self, x):
        axes = [axis for axis, size in enumerate(x.shape) if size * self.turns <= MAX_TURNS]
        if not axes:
            return self.jit(x)
        count = x.shape[axis := self.rng.choice(axes)]
        body, out_axis = self.inner(turns=count), self.rng.randrange(x.ndim)
        mapped = self.F.vmap(lambda x, i: body(x, index=i), (axis, 0), out_axis)
        return mapped(x, self.indices((count,), 50))

    def derivative(self, x):
        if self.order == 2 or self.turns > MAX_TURNS // 4:
            return self.jit(x)
        body, direction = self.inner(turns=4, order=1), self.np.tanh(self.exactly(x.shape))
        direction = direction.astype(x.dtype)
        if self.chance(0.5):
            return self.F.tangent(body, x, direction)
        return self.F.slope(lambda x: self.np.sin(body(x)).mean(), x, direction) + x


class Program:
    """Three float arrays, of which the last is narrow, and one of integers give a few arrays."""

    def __init__(self, seed):
        rng, self.seed = random.Random(seed), seed
        self.steps = 10 + int(51 * rng.random() ** 4)
        self.narrow = rng.choice(["float32", "float64"])
        sizes = SIZES + (70, 130) * (rng.random() < 0.2)
        ranks = rng.randint(0, 3), rng.randint(1, 2), 2
        self.shapes = [tuple(rng.choices(sizes if rank < 3 else SIZES, k=rank)) for rank in ranks]

    def draw(self, rng):
        """The float arguments, as numbers that float32 holds."""
        return [rng.uniform(-1, 1, shape).astype("float32").astype(float) for shape in self.shapes]

    def __call__(self, F, floats, integers):
        *wide, last = floats
        return Block(F, self.seed, [*wide, last.astype(F.narrow)], [integers]).run(self.steps)
