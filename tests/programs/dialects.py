"""What a random program calls: graphlab, or the same things in plain NumPy."""

import numpy as np

import graphlab as mx


class Graphlab:
    np = mx.np
    scan, cond, jit, vmap = map(staticmethod, (mx.scan, mx.cond, mx.jit, mx.vmap))
    while_loop, fori_loop = map(staticmethod, (mx.while_loop, mx.fori_loop))

    def __init__(self, narrow):
        self.narrow = narrow

    def array(self, x):
        return mx.np.array(x, dtype=np.asarray(x).dtype)

    def assign(self, x, key, update):
        x = x.copy()
        x[key] = update
        return x

    def add_at(self, x, key, update):
        return x.at[key].add(update)

    def tangent(self, f, x, direction):
        return mx.jvp(f, (x,), (direction,))[1]

    def slope(self, f, x, direction):
        return (mx.grad(f)(x) * direction).sum()


class NumPy:
    """Derivatives are differences, with this `step`."""

    np = np

    def __init__(self, narrow, step):
        self.narrow, self.step = narrow, step

    def array(self, x):
        return np.array(x)

    def assign(self, x, key, update):
        x = np.array(x)
        x[key] = update
        return x

    def add_at(self, x, key, update):
        x = np.array(x)
        np.add.at(x, key, np.broadcast_to(update, x[key].shape))  # it misreads a shorter one
        return x

    def tangent(self, f, x, direction):
        near = [f(x + k * self.step * direction) for k in (-2, -1, 1, 2)]
        return (near[0] - near[3] + 8 * (near[2] - near[1])) / (12 * self.step)

    slope = tangent

    def jit(self, f):
        return f

    def cond(self, pred, then, otherwise, x):
        return then(x) if pred else otherwise(x)

    def while_loop(self, test, body, state):
        while test(state):
            state = body(state)
        return state

    def fori_loop(self, lower, upper, body, state):
        for i in range(lower, upper):
            state = body(i, state)
        return state

    def scan(self, f, carry, data, *, reverse):
        order, ys = slice(None, None, -1 if reverse else 1), []
        for row in list(zip(*data, strict=True))[order]:
            carry, y = f(carry, row)
            ys.append(y)
        return carry, np.stack(ys[order])

    def vmap(self, f, in_axes, out_axis):
        def mapped(*stacks):
            rows = [np.moveaxis(x, axis, 0) for x, axis in zip(stacks, in_axes, strict=True)]
            return np.stack(list(map(f, *rows)), out_axis)

        return mapped
