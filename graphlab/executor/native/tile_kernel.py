"""C = alpha A B + beta C, one tile of C at a time, with the tile in registers.

A's elements are broadcast and B's rows are loaded as vectors. A table gives both offsets for each
term of the sum, so the terms may run over several axes, as they do in a convolution. B is read
where it lies, or else a packer first copies each panel of its columns to the stack.

Only the dtype and the tile are constants, so a few kernels serve every product.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from graphlab._tuples import NamedTuple
from graphlab.blas.direct import PACKED_DEPTH
from graphlab.executor.native import jit
from graphlab.executor.native.scalars import (
    Int,
    count_up,
    either,
    read_record,
    stack_space,
    store_first,
)
from graphlab.executor.native.transposition import transposed
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.ir.dtypes import DType


class Product(NamedTuple):
    """A record after its first word. Offsets and steps are in bytes."""

    m: Any
    n: Any
    A: Any
    B: Any
    C: Any
    a_row: Any
    c_row: Any
    alpha: Any
    beta: Any
    terms: Any
    """The address of the table, which has a pair of offsets, into A and into B, for each term."""
    terms_end: Any
    packer: Any = 0
    runs: Any = 0
    """For a packer, B's rows are this many runs, each of `length` rows."""
    run_step: Any = 0
    length: Any = 0
    step: Any = 0
    """From one row of a run to the next, or for the transposing packer, to the next column."""
    columns: Any = 0
    """If not 0, the address of a table of the columns' offsets, in place of that step."""


class Tile(NamedTuple):
    """`rows` by `vectors` registers of `lanes` elements."""

    dtype: DType
    lanes: int
    rows: int
    vectors: int

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    def cycles(self, m: int, n: int) -> int:
        """For one term of an m x n product, on a core that issues three instructions a cycle."""
        instructions = self.rows * self.vectors + self.rows + self.vectors + 4
        return -(-m // self.rows) * -(-n // self.width) * instructions // 3


def best_tile(dtype: DType, m: int, n: int) -> Tile:
    """The tile that wastes least on an m x n result."""
    size = jit.vector_bytes()  # AVX-512 has 32 registers, and AVX2 has 16
    shapes = [(6, 4), (8, 3), (8, 2), (8, 1)] if size == 64 else [(6, 2), (8, 1)]
    if size < 64 and n * dtype.itemsize <= 3 * size:  # elsewhere it gains nothing on the first
        shapes.append((4, 3))
    tiles = [Tile(dtype, size // dtype.itemsize, *shape) for shape in shapes]
    return min(tiles, key=lambda tile: tile.cycles(m, n))


@functools.cache
def multiplier(tile: Tile, unroll: int) -> jit.Address:
    """The address of the function that takes a `Product`.

    Each entry of its table stands for `unroll` terms, which are adjacent in A and in a packed B.
    """
    fn, dtype = Function(tile.lanes), tile.dtype
    vector_bytes, row_bytes = tile.lanes * dtype.itemsize, tile.width * dtype.itemsize
    packed = stack_space(fn, (PACKED_DEPTH + tile.lanes) * row_bytes)  # 68 KiB at most
    spilled = stack_space(fn, tile.rows * row_bytes)
    p, record = read_record(fn, Product._fields), Int(fn, "%record")
    offsets = range(0, row_bytes, vector_bytes)

    def scalar(name: str) -> Vec:
        return (record + 8 * (1 + Product._fields.index(name))).element(dtype)

    def add_terms(i: Int, B: Int) -> list[Vec]:
        # Rows past the end repeat the last, and so store the same results again.
        rows = [p.A + (i + row).at_most(p.m - 1) * p.a_row for row in range(tile.rows)]

        def add_entry(entry: Int, *sums: Vec) -> Sequence[Vec]:
            a_offset, b_row = entry.word(), B + (entry + 8).word()
            for term in range(unroll):
                bs = [(b_row + (term * row_bytes + at)).load(dtype) for at in offsets]
                factors = ((row + a_offset + term * dtype.itemsize).element(dtype) for row in rows)
                pairs = zip(((a, b) for a in factors for b in bs), sums, strict=True)
                sums = tuple(a.multiply_add(b, total) for (a, b), total in pairs)
            return sums

        zeros = [fn.constant(0, dtype)] * (tile.rows * tile.vectors)
        return list(count_up(p.terms_end, add_entry, *zeros, start=p.terms, step=16))

    def one_tile(i: Int, j: Int, B: Int) -> None:
        C = p.C + i * p.c_row + j * dtype.itemsize
        height = (p.m - i).at_most(tile.rows)
        sums, alpha = add_terms(i, B), scalar("alpha")
        # A narrow row may run over into the next ones, which are written after it.
        follows = (j | p.c_row - p.n * dtype.itemsize).equal(0)
        room = p.n - j + follows.choose((p.m - i - height) * p.n, 0)
        is_plain = (room < tile.width).choose(1, p.beta).equal(0)
        # A tile that needs masks or beta passes through the stack, so that the code stays short.
        at, step = is_plain.choose(C, spilled), is_plain.choose(p.c_row, row_bytes)
        rows = [at + step * (height - 1).at_most(row) for row in range(tile.rows)]
        for (row, offset), total in zip(itertools.product(rows, offsets), sums, strict=True):
            (row + offset).store(total * alpha)

        def merge(column: Int) -> None:
            mask, beta = (p.n - j - column).mask(), scalar("beta")

            def merge_row(row: Int) -> None:
                out = C + row * p.c_row + column * dtype.itemsize
                new = (spilled + row * row_bytes + column * dtype.itemsize).load(dtype)
                total = out.load(dtype, mask).multiply_add(beta, new)
                store_first(p.n - j - column, [(out, select(beta.equal(0), new, total))])

            count_up(height, merge_row)

        width = (p.n - j).at_most(tile.width)
        either(is_plain, lambda: None, lambda: count_up(width, merge, step=tile.lanes))

    def one_panel(j: Int) -> None:
        in_place = p.packer.equal(0)
        arguments = f"i64 %record, i64 {j}, i64 {tile.width}, i64 {packed}"
        either(in_place, lambda: None, lambda: fn.do(f"call void {p.packer.pointer}({arguments})"))
        B = in_place.choose(p.B + j * dtype.itemsize, packed)
        count_up(p.m, lambda i: one_tile(i, j, B), step=tile.rows)

    count_up(p.n, one_panel, step=tile.width)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @multiply(i64 %record)"), "multiply")[0]


class Turning(NamedTuple):
    """What follows a `Product` whose A is transposed. Its table is for the copies of A."""

    multiplier: Any
    transposer: Any
    height: Any
    """The rows of A that are copied at a time."""
    depth: Any
    a_step: Any
    """From one column of A to the next."""


TURNED_BYTES = 192 << 10
"""The most that such a copy may take."""


@functools.cache
def turner(itemsize: int, lanes: int) -> jit.Address:
    """The function that copies blocks of A to the stack, in C order, and multiplies by each."""
    fn, fields = Function(lanes), Product._fields
    turned = stack_space(fn, TURNED_BYTES + lanes * PACKED_DEPTH * itemsize)
    inner, p = stack_space(fn, 8 + 8 * len(fields)), read_record(fn, fields + Turning._fields)
    width = (p.depth - 1 | lanes - 1) + 1

    def with_words(**words: Int | int) -> Int:
        for name, value in words.items():
            fn.do(f"store i64 {value}, ptr {(inner + 8 * (1 + fields.index(name))).pointer}")
        return inner

    def one_block(i: Int) -> None:
        m, A = (p.m - i).at_most(p.height), p.A + i * itemsize
        copy = with_words(B=A, n=p.depth, step=p.a_step, runs=1, length=m, columns=0)
        arguments = f"i64 {copy}, i64 0, i64 {width}, i64 {turned}"
        fn.do(f"call void {p.transposer.pointer}({arguments})")
        block = {"m": m, "A": turned, "a_row": width * itemsize, "C": p.C + i * p.c_row}
        product = with_words(**{name: getattr(p, name) for name in fields} | block)
        fn.let(f"call i64 {p.multiplier.pointer}(i64 {product})")

    count_up(p.m, one_block, step=p.height)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @turn(i64 %record)"), "turn")[0]


def _packer(fn: Function) -> jit.Address:
    fn.do("ret void")
    return jit.define(fn.module("void @pack(i64 %record, i64 %j, i64 %width, i64 %out)"), "pack")[0]


@functools.cache
def row_packer(dtype: DType, lanes: int, vectors: int) -> jit.Address:
    """For a B of one run, whose rows are contiguous."""
    fn, size = Function(lanes), dtype.itemsize
    p, j, out = read_record(fn, Product._fields), Int(fn, "%j"), Int(fn, "%out")
    masks = [(p.n - j - vector * lanes).mask() for vector in range(vectors)]

    def copy_row(k: Int) -> None:
        source, target = p.B + j * size + k * p.step, out + k * (vectors * lanes * size)
        for vector, mask in enumerate(masks):
            (target + vector * lanes * size).store(
                (source + vector * lanes * size).load(dtype, mask)
            )

    count_up(p.length, copy_row)
    return _packer(fn)


@functools.cache
def transposing_packer(dtype: DType, lanes: int) -> jit.Address:
    """For a B whose columns are contiguous in each run."""
    fn, size = Function(lanes), dtype.itemsize
    starts = stack_space(fn, 8 * lanes)
    p = read_record(fn, Product._fields)
    j, width, out = (Int(fn, name) for name in ("%j", "%width", "%out"))

    def copy_columns(first: Int) -> None:
        def find_start(lane: Int) -> None:
            column, is_even = (j + first + lane).at_most(p.n - 1), p.columns.equal(0)
            listed = is_even.choose(starts, p.columns + column * 8).word()
            start = p.B + is_even.choose(column * p.step, listed)
            fn.do(f"store i64 {start}, ptr {(starts + lane * 8).pointer}")

        def copy_square(run: Int, k: Int) -> None:
            # The rows past the end of a run are overwritten by the next, or never read.
            mask, offset = (p.length - k).mask(), run * p.run_step + k * size
            square = [((starts + 8 * i).word() + offset).load(dtype, mask) for i in range(lanes)]
            target = out + ((run * p.length + k) * width + first) * size
            for row in transposed(square):
                target.store(row)
                target += width * size

        count_up(Int(fn, str(lanes)), find_start)
        count_up(p.runs, lambda run: count_up(p.length, lambda k: copy_square(run, k), step=lanes))

    count_up(width, copy_columns, step=lanes)
    return _packer(fn)
