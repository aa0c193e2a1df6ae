"""Powers and roots."""

from __future__ import annotations

import math

import numpy as np

from graphlab.executor.native.maths.exponentials import exp, exp_of_sum
from graphlab.executor.native.maths.logarithms import log, log_as_sum
from graphlab.executor.native.maths.polynomials import leading, usually
from graphlab.executor.native.vector import Vec, select
from graphlab.ir.dtypes import FLOAT32, FLOAT64


def positive_power(a: Vec, b: Vec) -> Vec:
    """e**(b log a), with more digits in the exponent, since a large one loses as many."""
    if a.dtype == FLOAT32:
        exponent = log(a.convert("fpext", FLOAT64)) * b.convert("fpext", FLOAT64)
        return exp(exponent).convert("fptrunc", FLOAT32)
    (head, rest), b_head = log_as_sum(a), leading(b, 26)
    # Cutting the digits of -inf or of NaN's payload changes neither, but a rest would be NaN.
    is_moderate = abs(b * head) < 1000
    low = select(is_moderate, (b - b_head).multiply_add(head, b * rest), 0)
    return exp_of_sum(select(is_moderate, b_head, b) * head, low)


def power(a: Vec, b: Vec) -> Vec:
    def in_general() -> Vec:
        size = select(abs(a).equal(1) & b.equal(b), 1, positive_power(abs(a), b))
        whole, even = (x.intrinsic("trunc").equal(x) for x in (b, b * 0.5))
        real = select(~whole & (a < 0) & (a > -math.inf), math.nan, size)
        signed = select(whole & ~even, size.intrinsic("copysign", a), real)
        return select(a.equal(1) | b.equal(0), 1, signed)

    # Most powers are squares and their derivatives.
    return usually(b.equal(2) | b.equal(1), a * select(b.equal(2), a, 1), in_general)


def cbrt(x: Vec) -> Vec:
    a = abs(x)
    guess = exp(log(a) * (1 / 3))
    root = (a / (guess * guess) - guess).multiply_add(1 / 3, guess)  # Newton's step
    return select((a > 0) & (a < math.inf), root.intrinsic("copysign", x), x)


def hypot(a: Vec, b: Vec) -> Vec:
    a, b, far = abs(a), abs(b), 2.0 ** (np.finfo(a.dtype).maxexp * 3 // 4)
    # A power of two brings the larger square into range.
    total, edge = a + b, math.sqrt(far)
    scale = select(total > edge, 1 / far, select(total < 1 / edge, far, a.like(1)))
    x, y = a * scale, b * scale
    size = x.multiply_add(x, y * y).intrinsic("sqrt") / scale
    return select(a.equal(math.inf) | b.equal(math.inf), math.inf, size)
