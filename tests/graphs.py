"""Random graphs, and helpers to run symbols on NumPy arrays."""

import numpy as np

import graphlab as mx


def nd(array):
    return mx.nd.array(array, dtype=np.asarray(array).dtype)


def bind(symbol, values, req="write", start=np.nan, **options):
    """An executor whose arena and gradient buffers hold garbage."""
    args = {name: nd(value) for name, value in values.items()}
    floats = {name: v for name, v in values.items() if np.asarray(v).dtype.kind in "fc"}
    grads = {name: nd(np.full_like(value, start)) for name, value in floats.items()}
    executor = symbol.bind(mx.cpu(), args, grads, req, **options)
    executor._wiring.frame.arena[...] = 0xFF
    return executor


def evaluate(symbol, **values):
    results = [out.asnumpy() for out in bind(symbol, values, "null").forward()]
    return results[0] if len(results) == 1 else results


def gradients(symbol, head=None, **values):
    executor = bind(symbol, values)
    executor.forward(is_train=True)
    executor.backward(head)
    return {name: g.asnumpy() for name, g in executor.grad_dict.items() if g is not None}


def finite_differences(function, x, step=1e-6):
    moves = step * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(function(x + d) - function(x - d)) / (2 * step) for d in moves], x.shape)


def random_graph(seed, *, sizes=(1, 2, 3, 5, 9, 17), length=12):
    """A smooth graph of matrices with views, broadcasts, reductions and library calls."""
    rng, S = np.random.default_rng(seed), mx.sym
    values, pool = {}, []

    def variable(shape):
        name = f"v{len(values)}"
        values[name] = rng.uniform(-1, 1, shape)
        return S.var(name, shape=shape, dtype="float64"), shape

    def pick(accept, shape):
        fitting = [item for item in pool if accept(item[1])]
        return fitting[rng.integers(len(fitting))] if fitting else variable(shape)

    def partner(m, n):
        return pick(lambda s: s[0] in (1, m) and s[1] in (1, n), (m, n))[0]

    def product(x, m, n):
        other, shape = pick(lambda s: s[0] == n, (n, m))
        return S.dot(x, other) / n, (m, shape[1])

    def whiten(x, m, n):
        matrix = S.linalg.syrk(S.tanh(x)) + S.eye(m, dtype="float64")
        return S.linalg.trsm(S.linalg.potrf(matrix), x), (m, n)

    def rank_update(x, m, n):
        square = pick(lambda s: s == (m, m), (m, m))[0]
        return S.linalg.gemm(x, x, square, transpose_b=True, alpha=1 / n, beta=0.5), (m, m)

    steps = [
        lambda x, m, n: (S.tanh(x), (m, n)),
        lambda x, m, n: (S.sin(x) * 1.5 - 0.25, (m, n)),
        lambda x, m, n: (S.log(1 + S.square(x)), (m, n)),
        lambda x, m, n: (x + partner(m, n), (m, n)),
        lambda x, m, n: (S.sigmoid(x) * partner(m, n), (m, n)),
        lambda x, m, n: (partner(m, n) / (2 + S.cos(x)), (m, n)),
        lambda x, m, n: (x + x.T if m == n else x - x * 2, (m, n)),
        lambda x, m, n: (x.T, (n, m)),
        lambda x, m, n: (x.reshape((n, m)), (n, m)),
        lambda x, m, n: (S.slice(x, (None, None), (None, None), (-1, 2)), (m, (n + 1) // 2)),
        lambda x, m, n: (S.mean(x, axis=0, keepdims=True), (1, n)),
        lambda x, m, n: (S.sum(x, axis=1, keepdims=True) / n, (m, 1)),
        lambda x, m, n: (S.broadcast_to(S.mean(x, keepdims=True), shape=(m, n)), (m, n)),
        lambda x, m, n: (S.softmax(x, axis=int(rng.integers(2))), (m, n)),
        lambda x, m, n: (S.concat(x, S.exp(-x * x), dim=0), (2 * m, n)) if m < 99 else (x, (m, n)),
        product,
        whiten,
        rank_update,
    ]
    m, n = map(int, rng.choice(sizes, 2))
    pool += [variable((m, n)), variable((n, n))]
    for _ in range(length):
        x, shape = pool[-min(rng.geometric(0.5), len(pool))]
        pool.append(steps[rng.integers(len(steps))](x, *shape))
    heads = [pool[-1][0], *(pool[i][0] for i in rng.integers(len(pool), size=rng.integers(3)))]
    symbol = S.Group(heads)
    return symbol, {name: values[name] for name in symbol.list_arguments()}
