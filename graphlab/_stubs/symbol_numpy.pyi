# Written by `make generate`.
from typing import Any
from graphlab.symbol.symbol import NumpySymbol

def abs(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `absolute`."
def absolute(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `absolute`."
def acos(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arccos`."
def acosh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arccosh`."
def add(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `add`."
def all(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `all`."
def allclose(a: Any, b: Any, *args: Any, **kwargs: Any) -> Any: 'Whether `isclose` holds everywhere.'
def amax(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `max`."
def amin(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `min`."
def angle(z: Any, deg: Any = False, **options: Any) -> NumpySymbol: 'The argument of complex numbers, in radians or with `deg` in degrees.'
def any(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `any`."
def append(arr: Any, values: Any, axis: Any = None, **options: Any) -> NumpySymbol: '`values` joined to the end of an axis; without one, of all elements.'
def arange(start: Any = None, stop: Any = None, step: Any = 1, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'The values from `start` up to `stop`, `step` apart.'
def arccos(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arccos`."
def arccosh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arccosh`."
def arcsin(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arcsin`."
def arcsinh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arcsinh`."
def arctan(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctan`."
def arctan2(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctan2`."
def arctanh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctanh`."
def argmax(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The index of the first largest element along an axis; by default of all.'
def argmin(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The index of the first smallest element along an axis; by default of all.'
def argsort(a: Any = None, axis: Any = -1, descending: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The indices that sort `a` along an axis; with None, all its elements.'
def argwhere(a: Any, *args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `argwhere`, computed on the host."
def around(a: Any = None, decimals: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The nearest number with so many decimals.'
def array_equal(a1: Any, a2: Any, **options: Any) -> Any: 'Whether two arrays have the same shape and the same elements.'
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0, **options: Any) -> Any: '`split`, whose parts may differ in size by one.'
def asin(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arcsin`."
def asinh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arcsinh`."
def astype(x: Any, dtype: Any, *, copy: Any = True, device: Any = None, **options: Any) -> NumpySymbol: 'The elements as another dtype.'
def atan(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctan`."
def atan2(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctan2`."
def atanh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `arctanh`."
def atleast_1d(a: Any, **options: Any) -> Any: '`a` with leading axes of size 1, up to rank 1.'
def atleast_2d(a: Any, **options: Any) -> Any: '`a` with leading axes of size 1, up to rank 2.'
def average(a: Any, axis: Any = None, weights: Any = None, **options: Any) -> Any: 'The weighted mean.'
def bartlett(M: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: "NumPy's `bartlett` window."
def bincount(x: Any, weights: Any = None, minlength: Any = 0, *, length: Any = None, **options: Any) -> NumpySymbol: 'How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`.'
def bitwise_and(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `bitwise_and`."
def bitwise_invert(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `invert`."
def bitwise_left_shift(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `left_shift`."
def bitwise_not(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `invert`."
def bitwise_or(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `bitwise_or`."
def bitwise_right_shift(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `right_shift`."
def bitwise_xor(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `bitwise_xor`."
def blackman(M: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: "NumPy's `blackman` window."
def block(arrays: Any, **options: Any) -> NumpySymbol: 'One array from nested lists of blocks.'
def broadcast_arrays(*arrays: Any, **options: Any) -> Any: 'The arrays, each broadcast to their common shape.'
def broadcast_to(array: Any = None, shape: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '`array` repeated along new leading axes and along its axes of size 1.'
def cbrt(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cbrt`."
def ceil(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `ceil`."
def clip(a: Any, a_min: Any = None, a_max: Any = None, **options: Any) -> NumpySymbol: 'The elements limited by numbers, arrays or None; also called `min` and `max`.'
def column_stack(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `column_stack`."
def concat(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: 'A sequence of arrays joined along an axis; with None, all their elements.'
def concatenate(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: 'A sequence of arrays joined along an axis; with None, all their elements.'
def conj(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The complex conjugate.'
def conjugate(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The complex conjugate.'
def convolve(a: Any = None, v: Any = None, mode: Any = 'full', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's convolution of two vectors, by direct sums."
def copy(a: Any, **options: Any) -> NumpySymbol: 'The elements in memory of their own.'
def copysign(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `copysign`."
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, **options: Any) -> NumpySymbol: 'The correlations of the variables that `cov` takes.'
def correlate(a: Any = None, v: Any = None, mode: Any = 'valid', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's cross-correlation of two vectors, which conjugates v."
def cos(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cos`."
def cosh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cosh`."
def count_nonzero(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `count_nonzero`."
def cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None, **options: Any) -> NumpySymbol: 'The covariance of the variables in the rows, or without `rowvar` in the columns.'
def cross(a: Any = None, b: Any = None, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's cross product."
def cumprod(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cumprod`."
def cumsum(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cumsum`."
def cumulative_prod(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cumprod`."
def cumulative_sum(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `cumsum`."
def deg2rad(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `radians`."
def degrees(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `degrees`."
def delete(arr: Any, obj: Any, axis: Any = None, **options: Any) -> NumpySymbol: 'Without the given indices or slice of an axis; without one, of all elements.'
def diag(data: Any = None, k: Any = 0, axis1: Any = 0, axis2: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'A matrix with a vector on its k-th diagonal; else that diagonal, as the last axis.'
def diag_indices(*args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `diag_indices`."
def diagonal(a: Any = None, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The elements whose index on `axis2` is that on `axis1` plus `offset`, as the last axis.'
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None, **options: Any) -> NumpySymbol: 'The differences of order n along an axis, to which values may first be added.'
def divide(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `divide`."
def dot(a: Any = None, b: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's dot: the sum over the last axis of `a` and the second-to-last (or only) one of `b`."
def einsum(*operands: Any, optimize: Any = False, **options: Any) -> NumpySymbol: 'NumPy\'s einsum: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.'
def empty(shape: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'An array of zeros.'
def empty_like(a: Any, dtype: Any = None, **options: Any) -> NumpySymbol: '0 in the shape of `a`, and by default in its dtype.'
def equal(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `equal`."
def exp(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `exp`."
def exp2(x: Any, **options: Any) -> NumpySymbol: '2**x.'
def expand_dims(a: Any = None, axis: Any = (0,), *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'New axes of size 1, at the given places in the result.'
def expm1(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `expm1`."
def eye(N: Any = None, M: Any = None, k: Any = 0, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'An N x M matrix with ones on the k-th diagonal.'
def fix(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `trunc`."
def flatnonzero(a: Any, *args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `flatnonzero`, computed on the host."
def flip(data: Any = None, axis: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The order along the given axes reversed; by default along all.'
def fliplr(m: Any, **options: Any) -> NumpySymbol: 'The columns in reverse order.'
def flipud(m: Any, **options: Any) -> NumpySymbol: 'The rows in reverse order.'
def floor(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `floor`."
def floor_divide(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `floor_divide`."
def full(shape: Any, fill_value: Any, dtype: Any = None, **options: Any) -> NumpySymbol: 'An array filled with a number, or with an array that broadcasts.'
def full_like(a: Any, fill_value: Any, dtype: Any = None, **options: Any) -> NumpySymbol: 'A number, or an array that broadcasts, in the shape of `a` and by default in its dtype.'
def geomspace(start: Any, stop: Any, num: Any = 50, **options: Any) -> NumpySymbol: 'Values in a constant ratio, between two numbers of one sign.'
def gradient(f: Any, *steps: Any, axis: Any = None, **options: Any) -> NumpySymbol: 'Central differences along each axis, one-sided at the ends.'
def greater(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `greater`."
def greater_equal(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `greater_equal`."
def hamming(M: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: "NumPy's `hamming` window."
def hanning(M: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: "NumPy's `hanning` window."
def heaviside(x1: Any, x2: Any, **options: Any) -> NumpySymbol: '0 below 0 and 1 above, and `x2` at 0.'
def histogram(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `histogram`, computed on the host."
def hsplit(ary: Any, indices_or_sections: Any, **options: Any) -> Any: '`split` into columns; of a vector, into pieces.'
def hstack(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `hstack`."
def hypot(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `hypot`."
def identity(n: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'The n x n identity matrix.'
def imag(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The imaginary part: 0 if x is real.'
def indices(dimensions: Any, dtype: Any = ..., **options: Any) -> NumpySymbol: 'For each axis of a grid, the index of every point along it.'
def inner(a: Any, b: Any, **options: Any) -> NumpySymbol: 'The sums of products over the last axis of each.'
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, **options: Any) -> NumpySymbol: 'The broken line through the points (xp, fp), at x.'
def invert(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `invert`."
def isclose(a: Any = None, b: Any = None, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Whether `|a - b| <= atol + rtol * |b|`.'
def isfinite(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `isfinite`."
def isin(element: Any, test_elements: Any, *, invert: Any = False, **options: Any) -> NumpySymbol: 'Whether each element is among `test_elements`.'
def isinf(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `isinf`."
def isnan(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `isnan`."
def ix_(*args: Any, **options: Any) -> Any: 'Vectors of indices, each along an axis of its own, so that together they index a block.'
def kaiser(M: Any = None, beta: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: "NumPy's `kaiser` window."
def kron(a: Any = None, b: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The Kronecker product over all axes: a block a[i, j, ...] * b for each element of `a`.'
def left_shift(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `left_shift`."
def less(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `less`."
def less_equal(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `less_equal`."
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None, axis: Any = 0, **options: Any) -> NumpySymbol: '`num` evenly spaced values from `start` to `stop`, which may be arrays, along `axis`.'
def log(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `log`."
def log10(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `log10`."
def log1p(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `log1p`."
def log2(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `log2`."
def logaddexp(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `logaddexp`."
def logical_and(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `logical_and`."
def logical_not(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `logical_not`."
def logical_or(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `logical_or`."
def logical_xor(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `logical_xor`."
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, **options: Any) -> NumpySymbol: '`base` to the powers that `linspace` gives.'
def matmul(a: Any = None, b: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's matmul: matrix products over batch axes that broadcast."
def matrix_transpose(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The last two axes exchanged.'
def max(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `max`."
def maximum(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `maximum`."
def mean(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `mean`."
def median(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The middle value, or the mean of the two in the middle.'
def meshgrid(*arrays: Any, indexing: Any = 'xy', **options: Any) -> Any: 'Grids of coordinates.'
def min(a: Any = None, axis: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `min`."
def minimum(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `minimum`."
def mod(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `remainder`."
def moveaxis(a: Any = None, source: Any = None, destination: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Some axes in new places.'
def multiply(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `multiply`."
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None, **options: Any) -> NumpySymbol: 'With numbers in place of NaN and of the infinities, by default the largest there are.'
def nanmax(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The `max` of all but NaN.'
def nanmean(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The mean of all but NaN.'
def nanmin(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The `min` of all but NaN.'
def nansum(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The sum of all but NaN.'
def negative(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `negative`."
def nextafter(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `nextafter`."
def nonzero(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `nonzero`, computed on the host."
def not_equal(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `not_equal`."
def ones(shape: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'An array of ones.'
def ones_like(a: Any, dtype: Any = None, **options: Any) -> NumpySymbol: '1 in the shape of `a`, and by default in its dtype.'
def outer(a: Any = None, b: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The matrix of the products a[i] b[j], where both operands are flattened.'
def pad(array: Any, pad_width: Any, mode: Any = 'constant', *, constant_values: Any = 0, **options: Any) -> NumpySymbol: '`array` with a border: "constant", "edge", "reflect", "symmetric" or "wrap".'
def percentile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: '`quantile`, with `q` from 0 to 100.'
def permute_dims(data: Any = None, axes: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The axes in the given order, by default reversed.'
def polyval(p: Any = None, x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The polynomial with the coefficients p, from the highest power down.'
def positive(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `positive`."
def pow(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `power`."
def power(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `power`."
def prod(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `prod`."
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The maximum less the minimum.'
def quantile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> NumpySymbol: 'The values below which the fractions `q` lie, by linear interpolation.'
def rad2deg(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `degrees`."
def radians(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `radians`."
def ravel(a: Any = None, order: Any = 'C', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'All elements in one vector.'
def real(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The real part.'
def reciprocal(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `reciprocal`."
def remainder(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `remainder`."
def repeat(a: Any, repeats: Any, axis: Any = None, **options: Any) -> NumpySymbol: 'Each element along an axis `repeats` times: one count for all, or one for each.'
def reshape(a: Any, newshape: Any = None, order: Any = 'C', *, shape: Any = None, copy: Any = None, **options: Any) -> NumpySymbol: 'The same elements under a shape in which one size may be -1. A view if that is possible.'
def right_shift(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `right_shift`."
def rint(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `rint`."
def roll(a: Any, shift: Any, axis: Any = None, **options: Any) -> NumpySymbol: 'The elements moved along some axes, by default in C order.'
def round(a: Any = None, decimals: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The nearest number with so many decimals.'
def searchsorted(a: Any = None, v: Any = None, side: Any = 'left', sorter: Any = None, **options: Any) -> NumpySymbol: 'Where each element of `v` would go to keep the vector `a`, or `a[sorter]`, sorted.'
def select(condlist: Any, choicelist: Any, default: Any = 0, **options: Any) -> NumpySymbol: 'For each element, the choice of the first condition that holds, or else `default`.'
def sign(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `sign`."
def signbit(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `signbit`."
def sin(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `sin`."
def sinc(x: Any, **options: Any) -> NumpySymbol: 'sin(pi x) / (pi x), which is 1 at 0.'
def sinh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `sinh`."
def sort(a: Any = None, axis: Any = -1, descending: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '`a` sorted along an axis; with None, all its elements.'
def split(ary: Any, indices_or_sections: Any, axis: Any = 0, **options: Any) -> Any: 'So many equal parts of an axis, or its slices between the given indices.'
def sqrt(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `sqrt`."
def square(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `square`."
def squeeze(a: Any = None, axis: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Without the given axes, which have size 1; by default without all such axes.'
def stack(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: 'A sequence of arrays of one shape, joined along a new axis.'
def std(a: Any = None, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `std`."
def subtract(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `subtract`."
def sum(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `sum`."
def swapaxes(a: Any = None, axis1: Any = None, axis2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Two axes exchanged.'
def take(a: Any = None, indices: Any = None, axis: Any = None, mode: Any = 'raise', *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `take`."
def take_along_axis(arr: Any = None, indices: Any = None, axis: Any = -1, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `take_along_axis`."
def tan(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `tan`."
def tanh(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `tanh`."
def tensordot(a: Any, b: Any, axes: Any = 2, **options: Any) -> NumpySymbol: "NumPy's tensordot: the sum of products over pairs of axes."
def tile(data: Any = None, reps: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The whole array repeated along each axis.'
def trace(a: Any = None, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The sum of `diagonal`.'
def transpose(data: Any = None, axes: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The axes in the given order, by default reversed.'
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, **options: Any) -> NumpySymbol: 'The integral along an axis by the trapezoidal rule, over the points `x` or steps of `dx`.'
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None, **options: Any) -> NumpySymbol: 'An N x M matrix with ones up to the k-th diagonal, and zeros above.'
def tril(m: Any = None, k: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Zeros above the k-th diagonal.'
def tril_indices(*args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `tril_indices`."
def triu(m: Any = None, k: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'Zeros below the k-th diagonal.'
def triu_indices(*args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `triu_indices`."
def true_divide(x1: Any = None, x2: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `divide`."
def trunc(x: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `trunc`."
def unique(ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False, axis: Any = None, **options: Any) -> Any: 'The distinct elements, or slices of an axis, in order.'
def unique_all(x: Any, **options: Any) -> NumpySymbol: '`unique` with all its results, and with each NaN distinct.'
def unique_counts(x: Any, **options: Any) -> NumpySymbol: 'The values and counts of `unique_all`.'
def unique_inverse(x: Any, **options: Any) -> NumpySymbol: 'The values and inverse indices of `unique_all`.'
def unique_values(x: Any, **options: Any) -> NumpySymbol: 'The values of `unique_all`.'
def unravel_index(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `unravel_index`, computed on the host."
def unstack(x: Any, *, axis: Any = 0, **options: Any) -> Any: 'The slices along an axis, without that axis.'
def vander(x: Any, N: Any = None, increasing: Any = False, **options: Any) -> NumpySymbol: 'The powers of a vector below N, as columns: the highest first, unless `increasing`.'
def var(a: Any = None, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: "NumPy's `var`."
def vdot(a: Any, b: Any, **options: Any) -> NumpySymbol: 'The sum of conj(a) * b over all elements.'
def vecdot(x1: Any = None, x2: Any = None, axis: Any = -1, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: 'The sum of conj(x1) * x2 along an axis.'
def vsplit(ary: Any, indices_or_sections: Any, **options: Any) -> Any: '`split` into rows.'
def vstack(arrays: Any, *args: Any, **kwargs: Any) -> NumpySymbol: "NumPy's `vstack`."
def where(condition: Any = None, x: Any = None, y: Any = None, *, name: Any = None, attr: Any = None, **options: Any) -> NumpySymbol: '`x` where the condition holds and `y` elsewhere.'
def zeros(shape: Any = None, dtype: Any = 'float32', *, name: Any = None, attr: Any = None, ctx: Any = None, **options: Any) -> NumpySymbol: 'An array of zeros.'
def zeros_like(a: Any, dtype: Any = None, **options: Any) -> NumpySymbol: '0 in the shape of `a`, and by default in its dtype.'
