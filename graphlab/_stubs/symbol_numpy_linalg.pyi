# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import NumpySymbol

def cho_factor(a: Any, lower: Any = False, **options: Any) -> NumpySymbol: "SciPy's cho_factor: the pair that `cho_solve` takes."
def cho_solve(c: Any, b: Any, lower: Any = None, **options: Any) -> NumpySymbol: 'The solution x of a x = b, from the Cholesky factor `c` of `a`.'
def cholesky(a: Any = None, upper: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The factor L of a = L L^H, or U of a = U^H U with `upper`.'
def cholesky_ex(a: Any = None, upper: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(L, info): `cholesky` that never raises.'
def cond(x: Any, p: Any = None, **options: Any) -> NumpySymbol: 'The condition number in the norm `p`, by default the 2-norm.'
def cross(a: Any = None, b: Any = None, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's cross product."
def det(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The determinant of each square matrix, without overflow in partial products.'
def diagonal(x: Any, *, offset: Any = 0, **options: Any) -> NumpySymbol: 'A diagonal of each matrix in the last two axes.'
def eig(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(w, v) with a v = v diag(w), for any square matrices.'
def eigh(a: Any = None, UPLO: Any = 'L', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(w, v) with a = v diag(w) v^H, reading the lower or the upper triangle of `a`.'
def eigvals(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The eigenvalues of any square matrices, as complex numbers in no particular order.'
def eigvalsh(a: Any = None, UPLO: Any = 'L', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The eigenvalues of symmetric or Hermitian matrices, in ascending order.'
def expm(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The sum of a**k / k! over all k, by scaling and squaring in double precision.'
def inv(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The inverse of each square matrix.'
def invsqrtm(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The principal inverse square root of square matrices, which may be defective.'
def logm(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The principal logarithm of square matrices, which may be defective.'
def lstsq(a: Any = None, b: Any = None, rcond: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's lstsq: (x, residuals, rank, s), where x is the shortest minimiser of |a x - b|."
def matmul(*args: Any, **kwargs: Any) -> NumpySymbol: 'The same as `np.matmul`.'
def matrix_norm(x: Any, *, keepdims: Any = False, ord: Any = 'fro', **options: Any) -> NumpySymbol: '`norm` over the last two axes.'
def matrix_power(a: Any = None, n: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The n-th power of each square matrix, by repeated squaring.'
def matrix_rank(A: Any, tol: Any = None, hermitian: Any = False, *, rtol: Any = None, **options: Any) -> NumpySymbol: "NumPy's matrix_rank: how many singular values exceed `tol`, or `rtol` times the largest."
def matrix_transpose(*args: Any, **kwargs: Any) -> NumpySymbol: 'The same as `np.matrix_transpose`.'
def multi_dot(arrays: Any, **options: Any) -> NumpySymbol: 'The product of the matrices, from left to right.'
def norm(x: Any = None, ord: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's norm: of vectors along one axis, or of matrices in two; by default of everything."
def outer(*args: Any, **kwargs: Any) -> NumpySymbol: 'The same as `np.outer`.'
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, *, rtol: Any = 'unset', **options: Any) -> NumpySymbol: "NumPy's pinv: the pseudoinverse, without singular values up to `rcond` times the largest."
def polar(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(q, p) with a = q p: for the thin SVD a = U S V^H, q = U V^H and p = V S V^H.'
def qr(a: Any = None, mode: Any = 'reduced', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's qr: a = Q R, where Q has orthonormal columns and R is upper triangular."
def slogdet(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(sign, logabsdet), with det(a) = sign * exp(logabsdet).'
def solve(a: Any = None, b: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The solution x of a x = b.'
def solve_triangular(a: Any = None, b: Any = None, trans: Any = 0, lower: Any = False, unit_diagonal: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The solution x of a x = b, or of a^T x = b ("T", 1) or a^H x = b ("C", 2), as in SciPy.'
def sqrtm(a: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The principal square root of square matrices, which may be defective.'
def svd(a: Any = None, full_matrices: Any = False, compute_uv: Any = True, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '(u, s, vh) with a = u diag(s) vh, as `linalg.gesvd` gives them; without `compute_uv`, s.'
def svdvals(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The singular values, in descending order.'
def sym_funm(a: Any, function: Any = None, **options: Any) -> NumpySymbol: 'V f(w) V^H, where w, V = eigh((a + a^H) / 2).'
def tensordot(*args: Any, **kwargs: Any) -> NumpySymbol: 'The same as `np.tensordot`.'
def trace(x: Any, *, offset: Any = 0, dtype: Any = None, **options: Any) -> NumpySymbol: 'The sum of a diagonal of each matrix in the last two axes.'
def vecdot(*args: Any, **kwargs: Any) -> NumpySymbol: 'The same as `np.vecdot`.'
def vector_norm(x: Any, *, axis: Any = None, keepdims: Any = False, ord: Any = 2, **options: Any) -> NumpySymbol: '`norm` of the elements along some axes, by default all, as one vector.'
