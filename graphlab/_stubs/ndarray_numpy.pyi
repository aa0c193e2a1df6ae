# Written by `make generate`.
from typing import Any
from graphlab.ndarray.ndarray import ndarray

def abs(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `absolute`."
def absolute(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `absolute`."
def acos(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arccos`."
def acosh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arccosh`."
def add(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `add`."
def all(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `all`."
def allclose(a: Any, b: Any, *args: Any, **kwargs: Any) -> Any: 'Whether `isclose` holds everywhere.'
def amax(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `max`."
def amin(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `min`."
def angle(z: Any, deg: Any = False, **options: Any) -> ndarray: 'The argument of complex numbers, in radians or with `deg` in degrees.'
def any(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `any`."
def append(arr: Any, values: Any, axis: Any = None, **options: Any) -> ndarray: '`values` joined to the end of an axis; without one, of all elements.'
def arange(start: Any = None, stop: Any = None, step: Any = 1, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'The values from `start` up to `stop`, `step` apart.'
def arccos(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arccos`."
def arccosh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arccosh`."
def arcsin(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arcsin`."
def arcsinh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arcsinh`."
def arctan(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctan`."
def arctan2(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctan2`."
def arctanh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctanh`."
def argmax(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The index of the first largest element along an axis; by default of all.'
def argmin(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The index of the first smallest element along an axis; by default of all.'
def argsort(a: Any = None, axis: Any = -1, descending: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The indices that sort `a` along an axis; with None, all its elements.'
def argwhere(a: Any, *args: Any, **kwargs: Any) -> ndarray: "NumPy's `argwhere`, computed on the host."
def around(a: Any = None, decimals: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The nearest number with so many decimals.'
def array_equal(a1: Any, a2: Any, **options: Any) -> Any: 'Whether two arrays have the same shape and the same elements.'
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0, **options: Any) -> Any: '`split`, whose parts may differ in size by one.'
def asin(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arcsin`."
def asinh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arcsinh`."
def astype(x: Any, dtype: Any, *, copy: Any = True, device: Any = None, **options: Any) -> ndarray: 'The elements as another dtype.'
def atan(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctan`."
def atan2(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctan2`."
def atanh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `arctanh`."
def atleast_1d(a: Any, **options: Any) -> Any: '`a` with leading axes of size 1, up to rank 1.'
def atleast_2d(a: Any, **options: Any) -> Any: '`a` with leading axes of size 1, up to rank 2.'
def average(a: Any, axis: Any = None, weights: Any = None, **options: Any) -> Any: 'The weighted mean.'
def bartlett(M: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: "NumPy's `bartlett` window."
def bincount(x: Any, weights: Any = None, minlength: Any = 0, *, length: Any = None, **options: Any) -> ndarray: 'How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`.'
def bitwise_and(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `bitwise_and`."
def bitwise_invert(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `invert`."
def bitwise_left_shift(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `left_shift`."
def bitwise_not(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `invert`."
def bitwise_or(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `bitwise_or`."
def bitwise_right_shift(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `right_shift`."
def bitwise_xor(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `bitwise_xor`."
def blackman(M: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: "NumPy's `blackman` window."
def block(arrays: Any, **options: Any) -> ndarray: 'One array from nested lists of blocks.'
def broadcast_arrays(*arrays: Any, **options: Any) -> Any: 'The arrays, each broadcast to their common shape.'
def broadcast_to(array: Any = None, shape: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: '`array` repeated along new leading axes and along its axes of size 1.'
def cbrt(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cbrt`."
def ceil(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `ceil`."
def clip(a: Any, a_min: Any = None, a_max: Any = None, **options: Any) -> ndarray: 'The elements limited by numbers, arrays or None; also called `min` and `max`.'
def column_stack(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: "NumPy's `column_stack`."
def concat(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: 'A sequence of arrays joined along an axis; with None, all their elements.'
def concatenate(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: 'A sequence of arrays joined along an axis; with None, all their elements.'
def conj(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The complex conjugate.'
def conjugate(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The complex conjugate.'
def convolve(a: Any = None, v: Any = None, mode: Any = 'full', *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's convolution of two vectors, by direct sums."
def copy(a: Any, **options: Any) -> ndarray: 'The elements in memory of their own.'
def copysign(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `copysign`."
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, **options: Any) -> ndarray: 'The correlations of the variables that `cov` takes.'
def correlate(a: Any = None, v: Any = None, mode: Any = 'valid', *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's cross-correlation of two vectors, which conjugates v."
def cos(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cos`."
def cosh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cosh`."
def count_nonzero(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `count_nonzero`."
def cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None, **options: Any) -> ndarray: 'The covariance of the variables in the rows, or without `rowvar` in the columns.'
def cross(a: Any = None, b: Any = None, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's cross product."
def cumprod(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cumprod`."
def cumsum(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cumsum`."
def cumulative_prod(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cumprod`."
def cumulative_sum(a: Any = None, axis: Any = None, dtype: Any = None, include_initial: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `cumsum`."
def deg2rad(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `radians`."
def degrees(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `degrees`."
def delete(arr: Any, obj: Any, axis: Any = None, **options: Any) -> ndarray: 'Without the given indices or slice of an axis; without one, of all elements.'
def diag(data: Any = None, k: Any = 0, axis1: Any = 0, axis2: Any = 1, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'A matrix with a vector on its k-th diagonal; else that diagonal, as the last axis.'
def diag_indices(*args: Any, **kwargs: Any) -> ndarray: "NumPy's `diag_indices`."
def diagonal(a: Any = None, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The elements whose index on `axis2` is that on `axis1` plus `offset`, as the last axis.'
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None, **options: Any) -> ndarray: 'The differences of order n along an axis, to which values may first be added.'
def divide(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `divide`."
def dot(a: Any = None, b: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's dot: the sum over the last axis of `a` and the second-to-last (or only) one of `b`."
def einsum(*operands: Any, optimize: Any = False, **options: Any) -> ndarray: 'NumPy\'s einsum: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.'
def empty(shape: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'An array of zeros.'
def empty_like(a: Any, dtype: Any = None, **options: Any) -> ndarray: '0 in the shape of `a`, and by default in its dtype.'
def equal(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `equal`."
def exp(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `exp`."
def exp2(x: Any, **options: Any) -> ndarray: '2**x.'
def expand_dims(a: Any = None, axis: Any = (0,), *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'New axes of size 1, at the given places in the result.'
def expm1(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `expm1`."
def eye(N: Any = None, M: Any = None, k: Any = 0, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'An N x M matrix with ones on the k-th diagonal.'
def fix(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `trunc`."
def flatnonzero(a: Any, *args: Any, **kwargs: Any) -> ndarray: "NumPy's `flatnonzero`, computed on the host."
def flip(data: Any = None, axis: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The order along the given axes reversed; by default along all.'
def fliplr(m: Any, **options: Any) -> ndarray: 'The columns in reverse order.'
def flipud(m: Any, **options: Any) -> ndarray: 'The rows in reverse order.'
def floor(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `floor`."
def floor_divide(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `floor_divide`."
def full(shape: Any, fill_value: Any, dtype: Any = None, **options: Any) -> ndarray: 'An array filled with a number, or with an array that broadcasts.'
def full_like(a: Any, fill_value: Any, dtype: Any = None, **options: Any) -> ndarray: 'A number, or an array that broadcasts, in the shape of `a` and by default in its dtype.'
def geomspace(start: Any, stop: Any, num: Any = 50, **options: Any) -> ndarray: 'Values in a constant ratio, between two numbers of one sign.'
def gradient(f: Any, *steps: Any, axis: Any = None, **options: Any) -> ndarray: 'Central differences along each axis, one-sided at the ends.'
def greater(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `greater`."
def greater_equal(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `greater_equal`."
def hamming(M: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: "NumPy's `hamming` window."
def hanning(M: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: "NumPy's `hanning` window."
def heaviside(x1: Any, x2: Any, **options: Any) -> ndarray: '0 below 0 and 1 above, and `x2` at 0.'
def histogram(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `histogram`, computed on the host."
def hsplit(ary: Any, indices_or_sections: Any, **options: Any) -> Any: '`split` into columns; of a vector, into pieces.'
def hstack(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: "NumPy's `hstack`."
def hypot(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `hypot`."
def identity(n: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'The n x n identity matrix.'
def imag(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The imaginary part: 0 if x is real.'
def indices(dimensions: Any, dtype: Any = ..., **options: Any) -> ndarray: 'For each axis of a grid, the index of every point along it.'
def inner(a: Any, b: Any, **options: Any) -> ndarray: 'The sums of products over the last axis of each.'
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, **options: Any) -> ndarray: 'The broken line through the points (xp, fp), at x.'
def invert(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `invert`."
def isclose(a: Any = None, b: Any = None, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Whether `|a - b| <= atol + rtol * |b|`.'
def isfinite(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `isfinite`."
def isin(element: Any, test_elements: Any, *, invert: Any = False, **options: Any) -> ndarray: 'Whether each element is among `test_elements`.'
def isinf(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `isinf`."
def isnan(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `isnan`."
def ix_(*args: Any, **options: Any) -> Any: 'Vectors of indices, each along an axis of its own, so that together they index a block.'
def kaiser(M: Any = None, beta: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: "NumPy's `kaiser` window."
def kron(a: Any = None, b: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The Kronecker product over all axes: a block a[i, j, ...] * b for each element of `a`.'
def left_shift(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `left_shift`."
def less(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `less`."
def less_equal(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `less_equal`."
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None, axis: Any = 0, **options: Any) -> Any: '`num` evenly spaced values from `start` to `stop`, which may be arrays, along `axis`.'
def log(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `log`."
def log10(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `log10`."
def log1p(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `log1p`."
def log2(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `log2`."
def logaddexp(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `logaddexp`."
def logical_and(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `logical_and`."
def logical_not(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `logical_not`."
def logical_or(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `logical_or`."
def logical_xor(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `logical_xor`."
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, **options: Any) -> ndarray: '`base` to the powers that `linspace` gives.'
def matmul(a: Any = None, b: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's matmul: matrix products over batch axes that broadcast."
def matrix_transpose(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The last two axes exchanged.'
def max(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `max`."
def maximum(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `maximum`."
def mean(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `mean`."
def median(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: 'The middle value, or the mean of the two in the middle.'
def meshgrid(*arrays: Any, indexing: Any = 'xy', **options: Any) -> Any: 'Grids of coordinates.'
def min(a: Any = None, axis: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `min`."
def minimum(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `minimum`."
def mod(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `remainder`."
def moveaxis(a: Any = None, source: Any = None, destination: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Some axes in new places.'
def multiply(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `multiply`."
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None, **options: Any) -> ndarray: 'With numbers in place of NaN and of the infinities, by default the largest there are.'
def nanmax(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: 'The `max` of all but NaN.'
def nanmean(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> ndarray: 'The mean of all but NaN.'
def nanmin(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: 'The `min` of all but NaN.'
def nansum(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> ndarray: 'The sum of all but NaN.'
def negative(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `negative`."
def nextafter(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `nextafter`."
def nonzero(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `nonzero`, computed on the host."
def not_equal(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `not_equal`."
def ones(shape: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'An array of ones.'
def ones_like(a: Any, dtype: Any = None, **options: Any) -> ndarray: '1 in the shape of `a`, and by default in its dtype.'
def outer(a: Any = None, b: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The matrix of the products a[i] b[j], where both operands are flattened.'
def pad(array: Any, pad_width: Any, mode: Any = 'constant', *, constant_values: Any = 0, **options: Any) -> ndarray: '`array` with a border: "constant", "edge", "reflect", "symmetric" or "wrap".'
def percentile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: '`quantile`, with `q` from 0 to 100.'
def permute_dims(data: Any = None, axes: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The axes in the given order, by default reversed.'
def polyval(p: Any = None, x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The polynomial with the coefficients p, from the highest power down.'
def positive(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `positive`."
def pow(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `power`."
def power(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `power`."
def prod(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `prod`."
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: 'The maximum less the minimum.'
def quantile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False, **options: Any) -> ndarray: 'The values below which the fractions `q` lie, by linear interpolation.'
def rad2deg(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `degrees`."
def radians(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `radians`."
def ravel(a: Any = None, order: Any = 'C', *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'All elements in one vector.'
def real(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The real part.'
def reciprocal(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `reciprocal`."
def remainder(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `remainder`."
def repeat(a: Any, repeats: Any, axis: Any = None, **options: Any) -> ndarray: 'Each element along an axis `repeats` times: one count for all, or one for each.'
def reshape(a: Any, newshape: Any = None, order: Any = 'C', *, shape: Any = None, copy: Any = None, **options: Any) -> ndarray: 'The same elements under a shape in which one size may be -1. A view if that is possible.'
def right_shift(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `right_shift`."
def rint(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `rint`."
def roll(a: Any, shift: Any, axis: Any = None, **options: Any) -> ndarray: 'The elements moved along some axes, by default in C order.'
def round(a: Any = None, decimals: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The nearest number with so many decimals.'
def searchsorted(a: Any = None, v: Any = None, side: Any = 'left', sorter: Any = None, **options: Any) -> ndarray: 'Where each element of `v` would go to keep the vector `a`, or `a[sorter]`, sorted.'
def select(condlist: Any, choicelist: Any, default: Any = 0, **options: Any) -> ndarray: 'For each element, the choice of the first condition that holds, or else `default`.'
def sign(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `sign`."
def signbit(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `signbit`."
def sin(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `sin`."
def sinc(x: Any, **options: Any) -> ndarray: 'sin(pi x) / (pi x), which is 1 at 0.'
def sinh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `sinh`."
def sort(a: Any = None, axis: Any = -1, descending: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: '`a` sorted along an axis; with None, all its elements.'
def split(ary: Any, indices_or_sections: Any, axis: Any = 0, **options: Any) -> Any: 'So many equal parts of an axis, or its slices between the given indices.'
def sqrt(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `sqrt`."
def square(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `square`."
def squeeze(a: Any = None, axis: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Without the given axes, which have size 1; by default without all such axes.'
def stack(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: 'A sequence of arrays of one shape, joined along a new axis.'
def std(a: Any = None, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `std`."
def subtract(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `subtract`."
def sum(a: Any = None, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `sum`."
def swapaxes(a: Any = None, axis1: Any = None, axis2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Two axes exchanged.'
def take(a: Any = None, indices: Any = None, axis: Any = None, mode: Any = 'raise', *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `take`."
def take_along_axis(arr: Any = None, indices: Any = None, axis: Any = -1, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `take_along_axis`."
def tan(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `tan`."
def tanh(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `tanh`."
def tensordot(a: Any, b: Any, axes: Any = 2, **options: Any) -> ndarray: "NumPy's tensordot: the sum of products over pairs of axes."
def tile(data: Any = None, reps: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The whole array repeated along each axis.'
def trace(a: Any = None, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The sum of `diagonal`.'
def transpose(data: Any = None, axes: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The axes in the given order, by default reversed.'
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, **options: Any) -> ndarray: 'The integral along an axis by the trapezoidal rule, over the points `x` or steps of `dx`.'
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None, **options: Any) -> ndarray: 'An N x M matrix with ones up to the k-th diagonal, and zeros above.'
def tril(m: Any = None, k: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Zeros above the k-th diagonal.'
def tril_indices(*args: Any, **kwargs: Any) -> ndarray: "NumPy's `tril_indices`."
def triu(m: Any = None, k: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'Zeros below the k-th diagonal.'
def triu_indices(*args: Any, **kwargs: Any) -> ndarray: "NumPy's `triu_indices`."
def true_divide(x1: Any = None, x2: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `divide`."
def trunc(x: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `trunc`."
def unique(ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False, axis: Any = None, **options: Any) -> Any: 'The distinct elements, or slices of an axis, in order.'
def unique_all(x: Any, **options: Any) -> ndarray: '`unique` with all its results, and with each NaN distinct.'
def unique_counts(x: Any, **options: Any) -> ndarray: 'The values and counts of `unique_all`.'
def unique_inverse(x: Any, **options: Any) -> ndarray: 'The values and inverse indices of `unique_all`.'
def unique_values(x: Any, **options: Any) -> ndarray: 'The values of `unique_all`.'
def unravel_index(a: Any, *args: Any, **kwargs: Any) -> Any: "NumPy's `unravel_index`, computed on the host."
def unstack(x: Any, *, axis: Any = 0, **options: Any) -> Any: 'The slices along an axis, without that axis.'
def vander(x: Any, N: Any = None, increasing: Any = False, **options: Any) -> ndarray: 'The powers of a vector below N, as columns: the highest first, unless `increasing`.'
def var(a: Any = None, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: "NumPy's `var`."
def vdot(a: Any, b: Any, **options: Any) -> ndarray: 'The sum of conj(a) * b over all elements.'
def vecdot(x1: Any = None, x2: Any = None, axis: Any = -1, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: 'The sum of conj(x1) * x2 along an axis.'
def vsplit(ary: Any, indices_or_sections: Any, **options: Any) -> Any: '`split` into rows.'
def vstack(arrays: Any, *args: Any, **kwargs: Any) -> ndarray: "NumPy's `vstack`."
def where(condition: Any = None, x: Any = None, y: Any = None, *, out: Any = None, name: Any = None, **options: Any) -> ndarray: '`x` where the condition holds and `y` elsewhere.'
def zeros(shape: Any = None, dtype: Any = 'float32', *, out: Any = None, name: Any = None, ctx: Any = None, **options: Any) -> ndarray: 'An array of zeros.'
def zeros_like(a: Any, dtype: Any = None, **options: Any) -> ndarray: '0 in the shape of `a`, and by default in its dtype.'
