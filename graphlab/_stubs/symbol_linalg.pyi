# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import Symbol

def det(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The determinant of each square matrix.'
def extractdiag(A: Any = None, offset: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'A diagonal of square matrices: above the main one if `offset` is positive.'
def extracttrian(A: Any = None, offset: Any = 0, lower: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'A triangle of square matrices as vectors: a lower one by rows, an upper one by columns.'
def gelqf(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '(Q, L) with A = L Q, for m x n matrices with m <= n.'
def gemm(A: Any = None, B: Any = None, C: Any = None, transpose_a: Any = False, transpose_b: Any = False, alpha: Any = 1.0, beta: Any = 1.0, axis: Any = -2, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'alpha op(A) op(B) + beta C, where op transposes or not.'
def gemm2(A: Any = None, B: Any = None, transpose_a: Any = False, transpose_b: Any = False, alpha: Any = 1.0, axis: Any = -2, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'alpha op(A) op(B): `gemm` without C.'
def geqrf(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: "LAPACK's packed QR factorisation, (a, tau)."
def gesvd(A: Any = None, full_matrices: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '(UT, L, V) with A = UT diag(L) V, where L is real and descends.'
def inverse(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The inverse of each square matrix.'
def makediag(A: Any = None, offset: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'Square matrices with each vector on a diagonal, an upper one if `offset` is positive.'
def maketrian(A: Any = None, offset: Any = 0, lower: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The inverse of `extracttrian`, with zeros outside the triangle.'
def potrf(A: Any = None, lower: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The Cholesky factor L of A = L L^H, or U of A = U^H U if `lower` is false.'
def potri(A: Any = None, lower: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The whole inverse of the matrix whose Cholesky factor is A.'
def slogdet(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The sign of each determinant, and the logarithm of its modulus, shaped as for `det`.'
def sumlogdiag(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The sum of the logarithms of the diagonal of square matrices.'
def syevd(A: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: '(U, L) with A = U^H diag(L) U: the rows of U are eigenvectors, and L is real and ascends.'
def syrk(A: Any = None, transpose: Any = False, alpha: Any = 1.0, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'alpha A A^T, or alpha A^T A with `transpose`.'
def trmm(A: Any = None, B: Any = None, transpose: Any = False, rightside: Any = False, lower: Any = True, alpha: Any = 1.0, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'alpha op(A) B, or alpha B op(A) with `rightside`, where op transposes or not.'
def trsm(A: Any = None, B: Any = None, transpose: Any = False, rightside: Any = False, lower: Any = True, alpha: Any = 1.0, *, name: Any = None, attr: Any = None, **options: Any) -> Symbol: 'The solution X of op(A) X = alpha B, or of X op(A) = alpha B with `rightside`.'
