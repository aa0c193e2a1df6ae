# Written by `make generate`.
from typing import Any, Self

class Methods:
    def __add__(self, other: Any) -> Self: ...
    def __radd__(self, other: Any) -> Self: ...
    def __sub__(self, other: Any) -> Self: ...
    def __rsub__(self, other: Any) -> Self: ...
    def __mul__(self, other: Any) -> Self: ...
    def __rmul__(self, other: Any) -> Self: ...
    def __truediv__(self, other: Any) -> Self: ...
    def __rtruediv__(self, other: Any) -> Self: ...
    def __pow__(self, other: Any) -> Self: ...
    def __rpow__(self, other: Any) -> Self: ...
    def __mod__(self, other: Any) -> Self: ...
    def __rmod__(self, other: Any) -> Self: ...
    def __floordiv__(self, other: Any) -> Self: ...
    def __rfloordiv__(self, other: Any) -> Self: ...
    def __and__(self, other: Any) -> Self: ...
    def __rand__(self, other: Any) -> Self: ...
    def __or__(self, other: Any) -> Self: ...
    def __ror__(self, other: Any) -> Self: ...
    def __xor__(self, other: Any) -> Self: ...
    def __rxor__(self, other: Any) -> Self: ...
    def __lshift__(self, other: Any) -> Self: ...
    def __rlshift__(self, other: Any) -> Self: ...
    def __rshift__(self, other: Any) -> Self: ...
    def __rrshift__(self, other: Any) -> Self: ...
    def __lt__(self, other: Any) -> Self: ...
    def __le__(self, other: Any) -> Self: ...
    def __gt__(self, other: Any) -> Self: ...
    def __ge__(self, other: Any) -> Self: ...
    def Activation(self, act_type: Any = None, **options: Any) -> Self: 'The function `act_type` of each element.'
    def BatchNorm(self, gamma: Any = None, beta: Any = None, moving_mean: Any = None, moving_var: Any = None, eps: Any = 0.001, momentum: Any = 0.9, fix_gamma: Any = True, use_global_stats: Any = False, output_mean_var: Any = False, axis: Any = 1, **options: Any) -> Any: '(data - mean) / sqrt(var + eps) * gamma + beta, for each channel along `axis`.'
    def BatchNorm_v1(self, gamma: Any = None, beta: Any = None, moving_mean: Any = None, moving_var: Any = None, eps: Any = 0.001, momentum: Any = 0.9, fix_gamma: Any = True, use_global_stats: Any = False, output_mean_var: Any = False, axis: Any = 1, **options: Any) -> Any: '(data - mean) / sqrt(var + eps) * gamma + beta, for each channel along `axis`.'
    def BlockGrad(self, **options: Any) -> Self: '`data`, with a gradient of zero.'
    def Cast(self, dtype: Any = None, **options: Any) -> Self: 'The elements as another dtype.'
    def Convolution(self, weight: Any = None, bias: Any = None, kernel: Any = None, stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: Any = None, num_group: Any = 1, no_bias: Any = False, layout: Any = None, **options: Any) -> Self: 'The inner product of each filter with each window of the zero-padded `data`, plus `bias`.'
    def Convolution_v1(self, weight: Any = None, bias: Any = None, kernel: Any = None, stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: Any = None, num_group: Any = 1, no_bias: Any = False, layout: Any = None, **options: Any) -> Self: 'The inner product of each filter with each window of the zero-padded `data`, plus `bias`.'
    def Deconvolution(self, weight: Any = None, bias: Any = None, kernel: Any = None, stride: Any = (), dilate: Any = (), pad: Any = (), adj: Any = (), target_shape: Any = (), num_filter: Any = None, num_group: Any = 1, no_bias: Any = True, layout: Any = None, **options: Any) -> Self: 'The transpose of `Convolution` as a linear map of its data, plus `bias`.'
    def Dropout(self, p: Any = 0.5, mode: Any = 'training', axes: Any = (), **options: Any) -> Self: 'In training, or `always`: each element is 0 with probability p, else divided by 1 - p.'
    def Embedding(self, weight: Any = None, input_dim: Any = None, output_dim: Any = None, dtype: Any = 'float32', sparse_grad: Any = False, **options: Any) -> Self: 'The row of `weight` for each index in `data`.'
    def Flatten(self, **options: Any) -> Self: 'A matrix with one row for each index of the first axis.'
    def FullyConnected(self, weight: Any = None, bias: Any = None, num_hidden: Any = None, no_bias: Any = False, flatten: Any = True, **options: Any) -> Self: 'data weight^T + bias, where `weight` has `num_hidden` rows.'
    def GroupNorm(self, gamma: Any = None, beta: Any = None, num_groups: Any = 1, eps: Any = 1e-05, output_mean_var: Any = False, **options: Any) -> Any: "`LayerNorm` over each group of a sample's channels."
    def InstanceNorm(self, gamma: Any = None, beta: Any = None, eps: Any = 0.001, **options: Any) -> Self: '(data - mean) / sqrt(var + eps) * gamma + beta, for each sample and each channel (axis 1).'
    def L2Normalization(self, eps: Any = 1e-10, mode: Any = 'instance', **options: Any) -> Self: 'data / sqrt(sum(data**2) + eps), over all axes but the first, axis 1, or those after it.'
    def LRN(self, alpha: Any = 0.0001, beta: Any = 0.75, knorm: Any = 2.0, nsize: Any = None, **options: Any) -> Self: 'x / (knorm + alpha / nsize * s) ** beta, where s sums x**2 over `nsize` nearby channels.'
    def LayerNorm(self, gamma: Any = None, beta: Any = None, axis: Any = -1, eps: Any = 1e-05, output_mean_var: Any = False, **options: Any) -> Any: '(data - mean) / std * gamma + beta, where std = sqrt(var + eps), all along `axis`.'
    def LeakyReLU(self, gamma: Any = None, act_type: Any = 'leaky', slope: Any = 0.25, lower_bound: Any = 0.125, upper_bound: Any = 0.334, **options: Any) -> Self: 'x where x > 0. Elsewhere it is `slope` x ("leaky"), or `slope` (e**x - 1) ("elu").'
    def LinearRegressionOutput(self, label: Any = None, grad_scale: Any = 1.0, **options: Any) -> Self: '`data`.'
    def LogisticRegressionOutput(self, label: Any = None, grad_scale: Any = 1.0, **options: Any) -> Self: 'sigmoid(data).'
    def MAERegressionOutput(self, label: Any = None, grad_scale: Any = 1.0, **options: Any) -> Self: '`data`.'
    def MakeLoss(self, grad_scale: Any = 1.0, valid_thresh: Any = 0.0, normalization: Any = 'null', **options: Any) -> Self: '`data` as a loss: its gradient is `grad_scale`, whatever the head gradient.'
    def Pad(self, mode: Any = None, pad_width: Any = None, constant_value: Any = 0.0, **options: Any) -> Self: '`data` with a border.'
    def Pooling(self, kernel: Any = (), pool_type: Any = 'max', global_pool: Any = False, pooling_convention: Any = 'valid', stride: Any = (), pad: Any = (), p_value: Any = None, count_include_pad: Any = None, layout: Any = None, **options: Any) -> Self: 'The maximum, mean, sum or `p_value`-th root of the sum of powers of each window.'
    def Pooling_v1(self, kernel: Any = (), pool_type: Any = 'max', global_pool: Any = False, pooling_convention: Any = 'valid', stride: Any = (), pad: Any = (), p_value: Any = None, count_include_pad: Any = None, layout: Any = None, **options: Any) -> Self: 'The maximum, mean, sum or `p_value`-th root of the sum of powers of each window.'
    def RNN(self, parameters: Any = None, state: Any = None, state_cell: Any = None, sequence_length: Any = None, state_size: Any = None, num_layers: Any = None, bidirectional: Any = False, mode: Any = None, p: Any = 0.0, state_outputs: Any = False, projection_size: Any = None, lstm_state_clip_min: Any = None, lstm_state_clip_max: Any = None, lstm_state_clip_nan: Any = False, use_sequence_length: Any = False, **options: Any) -> Any: 'Recurrent layers over `data`, of shape (steps, batch, features).'
    def Reshape(self, shape: Any = None, reverse: Any = False, target_shape: Any = (), keep_highest: Any = False, **options: Any) -> Self: 'The same elements in C order, under another shape.'
    def SequenceLast(self, sequence_length: Any = None, use_sequence_length: Any = False, axis: Any = 0, **options: Any) -> Self: 'The last step of each sequence, or zeros for an empty one.'
    def SequenceMask(self, sequence_length: Any = None, use_sequence_length: Any = False, value: Any = 0.0, axis: Any = 0, **options: Any) -> Self: '`data` with `value` at the steps that lie beyond the length of their sequence.'
    def SequenceReverse(self, sequence_length: Any = None, use_sequence_length: Any = False, axis: Any = 0, **options: Any) -> Self: 'Each sequence backwards, with its padding left in place.'
    def SliceChannel(self, num_outputs: Any = None, axis: Any = 1, squeeze_axis: Any = False, **options: Any) -> Any: 'Equal parts along an axis.'
    def Softmax(self, label: Any = None, grad_scale: Any = 1.0, ignore_label: Any = -1.0, multi_output: Any = False, use_ignore: Any = False, preserve_shape: Any = False, normalization: Any = 'null', out_grad: Any = False, smooth_alpha: Any = 0.0, **options: Any) -> Self: 'The softmax of `data`.'
    def SoftmaxActivation(self, mode: Any = 'instance', **options: Any) -> Self: 'The softmax over the last axis, or with "channel" over axis 1.'
    def SoftmaxOutput(self, label: Any = None, grad_scale: Any = 1.0, ignore_label: Any = -1.0, multi_output: Any = False, use_ignore: Any = False, preserve_shape: Any = False, normalization: Any = 'null', out_grad: Any = False, smooth_alpha: Any = 0.0, **options: Any) -> Self: 'The softmax of `data`.'
    def SwapAxis(self, dim1: Any = 0, dim2: Any = 0, **options: Any) -> Self: 'Two axes exchanged.'
    def abs(self, **options: Any) -> Self: '|x|, for each element x of `data`.'
    def adam_update(self, grad: Any = None, mean: Any = None, var: Any = None, lr: Any = None, beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-08, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: 'weight - lr mean / (sqrt(var) + epsilon), with no correction for bias.'
    def arccos(self, **options: Any) -> Self: 'The inverse of cos at x, for each element x of `data`.'
    def arccosh(self, **options: Any) -> Self: 'The inverse of cosh at x, for each element x of `data`.'
    def arcsin(self, **options: Any) -> Self: 'The inverse of sin at x, for each element x of `data`.'
    def arcsinh(self, **options: Any) -> Self: 'The inverse of sinh at x, for each element x of `data`.'
    def arctan(self, **options: Any) -> Self: 'The inverse of tan at x, for each element x of `data`.'
    def arctanh(self, **options: Any) -> Self: 'The inverse of tanh at x, for each element x of `data`.'
    def argmax(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: 'The index of the first largest element along an axis; by default of all.'
    def argmax_channel(self, **options: Any) -> Self: '`argmax` along axis 1.'
    def argmin(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: 'The index of the first smallest element along an axis; by default of all.'
    def argsort(self, axis: Any = -1, is_ascend: Any = True, dtype: Any = 'float32', **options: Any) -> Self: 'The indices that sort `data` along an axis; with None, all its elements.'
    def batch_dot(self, rhs: Any = None, transpose_a: Any = False, transpose_b: Any = False, **options: Any) -> Self: 'The matrix product for each index of the leading axes, which must be the same.'
    def batch_take(self, indices: Any = None, **options: Any) -> Self: '`a[i, indices[i]]` for each row i.'
    def broadcast_add(self, rhs: Any = None, **options: Any) -> Self: 'a + b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_axes(self, axis: Any = (), size: Any = (), **options: Any) -> Self: 'Axes of size 1 stretched to the given sizes.'
    def broadcast_axis(self, axis: Any = (), size: Any = (), **options: Any) -> Self: 'Axes of size 1 stretched to the given sizes.'
    def broadcast_div(self, rhs: Any = None, **options: Any) -> Self: 'a / b (for integers rounded toward zero, and 0 if b is 0), for elements a of `lhs` and b of ...'
    def broadcast_equal(self, rhs: Any = None, **options: Any) -> Self: '1 if a == b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_greater(self, rhs: Any = None, **options: Any) -> Self: '1 if a > b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_greater_equal(self, rhs: Any = None, **options: Any) -> Self: '1 if a >= b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_hypot(self, rhs: Any = None, **options: Any) -> Self: 'sqrt(a**2 + b**2), without overflow, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_lesser(self, rhs: Any = None, **options: Any) -> Self: '1 if a < b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_lesser_equal(self, rhs: Any = None, **options: Any) -> Self: '1 if a <= b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_like(self, rhs: Any = None, lhs_axes: Any = None, rhs_axes: Any = None, **options: Any) -> Self: '`lhs` broadcast to the shape of `rhs`, or only its `lhs_axes` to the sizes of `rhs_axes`.'
    def broadcast_logical_and(self, rhs: Any = None, **options: Any) -> Self: '1 if neither a nor b is 0, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_logical_or(self, rhs: Any = None, **options: Any) -> Self: '1 if a or b is not 0, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_logical_xor(self, rhs: Any = None, **options: Any) -> Self: '1 if just one of a and b is 0, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_maximum(self, rhs: Any = None, **options: Any) -> Self: 'max(a, b), whose gradient at a tie goes to a, for elements a of `lhs` and b of `rhs`, which ...'
    def broadcast_minimum(self, rhs: Any = None, **options: Any) -> Self: 'min(a, b), whose gradient at a tie goes to a, for elements a of `lhs` and b of `rhs`, which ...'
    def broadcast_minus(self, rhs: Any = None, **options: Any) -> Self: 'a - b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_mod(self, rhs: Any = None, **options: Any) -> Self: 'a % b, which has the sign of b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_mul(self, rhs: Any = None, **options: Any) -> Self: 'a * b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_not_equal(self, rhs: Any = None, **options: Any) -> Self: '1 if a != b, else 0, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_plus(self, rhs: Any = None, **options: Any) -> Self: 'a + b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_power(self, rhs: Any = None, **options: Any) -> Self: 'a ** b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_sub(self, rhs: Any = None, **options: Any) -> Self: 'a - b, for elements a of `lhs` and b of `rhs`, which broadcast.'
    def broadcast_to(self, shape: Any = None, **options: Any) -> Self: '`data` repeated along its axes of size 1. A 0 in `shape` keeps the size of `data`.'
    def cast(self, dtype: Any = None, **options: Any) -> Self: 'The elements as another dtype.'
    def cbrt(self, **options: Any) -> Self: 'The cube root of x, for each element x of `data`.'
    def ceil(self, **options: Any) -> Self: 'x rounded up, for each element x of `data`.'
    def choose_element_0index(self, index: Any = None, axis: Any = -1, keepdims: Any = False, mode: Any = 'clip', **options: Any) -> Self: 'One element of each line along `axis`.'
    def conj(self, **options: Any) -> Self: 'The complex conjugate.'
    def conjugate(self, **options: Any) -> Self: 'The complex conjugate.'
    def cos(self, **options: Any) -> Self: 'The cosine of x, for each element x of `data`.'
    def cosh(self, **options: Any) -> Self: 'The hyperbolic cosine of x, for each element x of `data`.'
    def crop(self, begin: Any = None, end: Any = None, step: Any = (), **options: Any) -> Self: "`data[begin[0]:end[0]:step[0], ...]`, with Python's rules for None and negative indices."
    def cumsum(self, axis: Any = None, dtype: Any = None, **options: Any) -> Self: 'The running sum along an axis; by default of all elements.'
    def degrees(self, **options: Any) -> Self: 'x radians in degrees, for each element x of `data`.'
    def depth_to_space(self, block_size: Any = None, **options: Any) -> Self: 'From (N, b*b*C, H, W) to (N, C, b*H, b*W), where b is `block_size`.'
    def diag(self, k: Any = 0, axis1: Any = 0, axis2: Any = 1, **options: Any) -> Self: 'A matrix with a vector on its k-th diagonal; else that diagonal, as the last axis.'
    def dot(self, rhs: Any = None, transpose_a: Any = False, transpose_b: Any = False, **options: Any) -> Self: 'The sum over the last axis of `lhs` and the first of `rhs`.'
    def elemwise_add(self, rhs: Any = None, **options: Any) -> Self: 'a + b, for elements a of `lhs` and b of `rhs`, of the same shape.'
    def elemwise_div(self, rhs: Any = None, **options: Any) -> Self: 'a / b (for integers rounded toward zero, and 0 if b is 0), for elements a of `lhs` and b of ...'
    def elemwise_mul(self, rhs: Any = None, **options: Any) -> Self: 'a * b, for elements a of `lhs` and b of `rhs`, of the same shape.'
    def elemwise_sub(self, rhs: Any = None, **options: Any) -> Self: 'a - b, for elements a of `lhs` and b of `rhs`, of the same shape.'
    def erf(self, **options: Any) -> Self: 'The error function of x, for each element x of `data`.'
    def erfinv(self, **options: Any) -> Self: 'The inverse of erf at x, for each element x of `data`.'
    def exp(self, **options: Any) -> Self: 'e**x, for each element x of `data`.'
    def expand_dims(self, axis: Any = None, **options: Any) -> Self: 'A new axis of size 1.'
    def expm1(self, **options: Any) -> Self: 'e**x - 1, accurate near 0, for each element x of `data`.'
    def fix(self, **options: Any) -> Self: 'x rounded toward zero, for each element x of `data`.'
    def flip(self, axis: Any = None, **options: Any) -> Self: 'The order along the given axes reversed; by default along all.'
    def floor(self, **options: Any) -> Self: 'x rounded down, for each element x of `data`.'
    def ftml_update(self, grad: Any = None, d: Any = None, v: Any = None, z: Any = None, lr: Any = None, beta1: Any = 0.6, beta2: Any = 0.999, epsilon: Any = 1e-08, t: Any = 1, wd: Any = 0, rescale_grad: Any = 1, clip_grad: Any = -1, **options: Any) -> Self: 'Follow the moving leader (Zheng and Kwok, 2017), at update number `t`.'
    def ftrl_update(self, grad: Any = None, z: Any = None, n: Any = None, lr: Any = None, lamda1: Any = 0.01, beta: Any = 1, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: 'Follow the regularised leader (McMahan et al., 2013), with the L1 penalty `lamda1`.'
    def gamma(self, **options: Any) -> Self: 'The gamma function of x, for each element x of `data`.'
    def gammaln(self, **options: Any) -> Self: 'log |gamma(x)|, for each element x of `data`.'
    def gather_nd(self, indices: Any = None, **options: Any) -> Self: '`data[indices[0], indices[1], ...]`.'
    def hard_sigmoid(self, alpha: Any = 0.2, beta: Any = 0.5, **options: Any) -> Self: '`alpha * data + beta`, limited to [0, 1].'
    def identity(self, **options: Any) -> Self: 'x, for each element x of `data`.'
    def linalg_det(self, **options: Any) -> Self: 'The determinant of each square matrix.'
    def linalg_extractdiag(self, offset: Any = 0, **options: Any) -> Self: 'A diagonal of square matrices: above the main one if `offset` is positive.'
    def linalg_extracttrian(self, offset: Any = 0, lower: Any = True, **options: Any) -> Self: 'A triangle of square matrices as vectors: a lower one by rows, an upper one by columns.'
    def linalg_gelqf(self, **options: Any) -> Any: '(Q, L) with A = L Q, for m x n matrices with m <= n.'
    def linalg_gemm(self, B: Any = None, C: Any = None, transpose_a: Any = False, transpose_b: Any = False, alpha: Any = 1.0, beta: Any = 1.0, axis: Any = -2, **options: Any) -> Self: 'alpha op(A) op(B) + beta C, where op transposes or not.'
    def linalg_gemm2(self, B: Any = None, transpose_a: Any = False, transpose_b: Any = False, alpha: Any = 1.0, axis: Any = -2, **options: Any) -> Self: 'alpha op(A) op(B): `gemm` without C.'
    def linalg_geqrf(self, **options: Any) -> Any: "LAPACK's packed QR factorisation, (a, tau)."
    def linalg_gesvd(self, full_matrices: Any = False, **options: Any) -> Any: '(UT, L, V) with A = UT diag(L) V, where L is real and descends.'
    def linalg_inverse(self, **options: Any) -> Self: 'The inverse of each square matrix.'
    def linalg_makediag(self, offset: Any = 0, **options: Any) -> Self: 'Square matrices with each vector on a diagonal, an upper one if `offset` is positive.'
    def linalg_maketrian(self, offset: Any = 0, lower: Any = True, **options: Any) -> Self: 'The inverse of `extracttrian`, with zeros outside the triangle.'
    def linalg_potrf(self, lower: Any = True, **options: Any) -> Self: 'The Cholesky factor L of A = L L^H, or U of A = U^H U if `lower` is false.'
    def linalg_potri(self, lower: Any = True, **options: Any) -> Self: 'The whole inverse of the matrix whose Cholesky factor is A.'
    def linalg_slogdet(self, **options: Any) -> Any: 'The sign of each determinant, and the logarithm of its modulus, shaped as for `det`.'
    def linalg_sumlogdiag(self, **options: Any) -> Self: 'The sum of the logarithms of the diagonal of square matrices.'
    def linalg_syevd(self, **options: Any) -> Any: '(U, L) with A = U^H diag(L) U: the rows of U are eigenvectors, and L is real and ascends.'
    def linalg_syrk(self, transpose: Any = False, alpha: Any = 1.0, **options: Any) -> Self: 'alpha A A^T, or alpha A^T A with `transpose`.'
    def linalg_trmm(self, B: Any = None, transpose: Any = False, rightside: Any = False, lower: Any = True, alpha: Any = 1.0, **options: Any) -> Self: 'alpha op(A) B, or alpha B op(A) with `rightside`, where op transposes or not.'
    def linalg_trsm(self, B: Any = None, transpose: Any = False, rightside: Any = False, lower: Any = True, alpha: Any = 1.0, **options: Any) -> Self: 'The solution X of op(A) X = alpha B, or of X op(A) = alpha B with `rightside`.'
    def log(self, **options: Any) -> Self: 'The natural logarithm of x, for each element x of `data`.'
    def log10(self, **options: Any) -> Self: 'log(x) / log(10), for each element x of `data`.'
    def log1p(self, **options: Any) -> Self: 'log(1 + x), accurate near 0, for each element x of `data`.'
    def log2(self, **options: Any) -> Self: 'log(x) / log(2), for each element x of `data`.'
    def log_softmax(self, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, **options: Any) -> Self: 'x - log(sum(exp(x))) along `axis`, where x is `data / temperature`.'
    def logical_not(self, **options: Any) -> Self: '1 if x is 0, else 0, for each element x of `data`.'
    def make_loss(self, grad_scale: Any = 1.0, valid_thresh: Any = 0.0, normalization: Any = 'null', **options: Any) -> Self: '`data` as a loss: its gradient is `grad_scale`, whatever the head gradient.'
    def max(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The largest element over `axis`: by default all axes, and with `exclude` the others.'
    def max_axis(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The largest element over `axis`: by default all axes, and with `exclude` the others.'
    def mean(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The mean over `axis`: by default all axes, and with `exclude` the others.'
    def min(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The smallest element over `axis`: by default all axes, and with `exclude` the others.'
    def min_axis(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The smallest element over `axis`: by default all axes, and with `exclude` the others.'
    def moments(self, axes: Any = None, keepdims: Any = False, **options: Any) -> Any: 'The mean and the biased variance over some axes.'
    def nag_mom_update(self, grad: Any = None, mom: Any = None, lr: Any = None, momentum: Any = 0, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: "Nesterov's rule: weight + momentum mom - s, after mom = momentum mom - s."
    def nanprod(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The product of all but NaN over `axis`: by default all axes, and with `exclude` the others.'
    def nansum(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The sum of all but NaN over `axis`: by default all axes, and with `exclude` the others.'
    def negative(self, **options: Any) -> Self: '-x, for each element x of `data`.'
    def norm(self, ord: Any = 2, axis: Any = None, out_dtype: Any = None, keepdims: Any = False, **options: Any) -> Self: 'The sum of magnitudes (`ord=1`) or the root of the sum of squares, over `axis`.'
    def one_hot(self, depth: Any = None, on_value: Any = 1.0, off_value: Any = 0.0, dtype: Any = 'float32', **options: Any) -> Self: 'A new last axis, with `on_value` at each index.'
    def ones_like(self, **options: Any) -> Self: 'Ones with the shape and dtype of `data`.'
    def pad(self, mode: Any = None, pad_width: Any = None, constant_value: Any = 0.0, **options: Any) -> Self: '`data` with a border.'
    def pick(self, index: Any = None, axis: Any = -1, keepdims: Any = False, mode: Any = 'clip', **options: Any) -> Self: 'One element of each line along `axis`.'
    def prod(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The product over `axis`: by default all axes, and with `exclude` the others.'
    def radians(self, **options: Any) -> Self: 'x degrees in radians, for each element x of `data`.'
    def rcbrt(self, **options: Any) -> Self: '1 / cbrt(x), for each element x of `data`.'
    def reciprocal(self, **options: Any) -> Self: '1 / x, for each element x of `data`.'
    def relu(self, **options: Any) -> Self: 'max(x, 0), for each element x of `data`.'
    def repeat(self, repeats: Any = None, axis: Any = None, **options: Any) -> Self: 'Each element along an axis `repeats` times: one count for all, or one for each.'
    def reshape_like(self, rhs: Any = None, lhs_begin: Any = None, lhs_end: Any = None, rhs_begin: Any = None, rhs_end: Any = None, **options: Any) -> Self: '`lhs` with a range of its sizes, by default all, replaced by a range of those of `rhs`.'
    def reverse(self, axis: Any = None, **options: Any) -> Self: 'The order along the given axes reversed; by default along all.'
    def rint(self, **options: Any) -> Self: 'x rounded to the nearest, ties down, for each element x of `data`.'
    def rmsprop_update(self, grad: Any = None, n: Any = None, lr: Any = None, gamma1: Any = 0.95, epsilon: Any = 1e-08, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, clip_weights: Any = -1, **options: Any) -> Self: 'weight - lr d / sqrt(n + epsilon), where n is a running mean of d**2.'
    def rmspropalex_update(self, grad: Any = None, n: Any = None, g: Any = None, delta: Any = None, lr: Any = None, gamma1: Any = 0.95, gamma2: Any = 0.9, epsilon: Any = 1e-08, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, clip_weights: Any = -1, **options: Any) -> Self: "Graves's rule: weight + delta, after delta = gamma2 delta - lr d / sqrt(n - g**2 + epsilon)."
    def round(self, **options: Any) -> Self: 'x rounded to the nearest, ties away from 0, for each element x of `data`.'
    def rsqrt(self, **options: Any) -> Self: '1 / sqrt(x), for each element x of `data`.'
    def sample_exponential(self, shape: Any = (), dtype: Any = None, **options: Any) -> Self: '`random_exponential` for each element of `lam`, which gradients reach.'
    def sample_gamma(self, beta: Any = None, shape: Any = (), dtype: Any = None, **options: Any) -> Self: '`random_gamma` for each element of the parameters.'
    def sample_multinomial(self, shape: Any = (), get_prob: Any = False, dtype: Any = 'int32', **options: Any) -> Any: 'Indices drawn from each distribution along the last axis of `data`.'
    def sample_normal(self, sigma: Any = None, shape: Any = (), dtype: Any = None, **options: Any) -> Self: '`random_normal` for each element of the parameters, which gradients reach.'
    def sample_poisson(self, shape: Any = (), dtype: Any = None, **options: Any) -> Self: '`random_poisson` for each element of `lam`.'
    def sample_uniform(self, high: Any = None, shape: Any = (), dtype: Any = None, **options: Any) -> Self: '`random_uniform` for each element of the parameters, which gradients reach.'
    def scatter_nd(self, indices: Any = None, shape: Any = None, **options: Any) -> Self: 'Zeros of `shape`, with `data` at `[indices[0], indices[1], ...]`.'
    def sgd_mom_update(self, grad: Any = None, mom: Any = None, lr: Any = None, momentum: Any = 0, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: 'weight + mom, after mom = momentum mom - lr (clip(rescale_grad grad) + wd weight).'
    def sgd_update(self, grad: Any = None, lr: Any = None, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: 'weight - lr (clip(rescale_grad grad) + wd weight).'
    def shape_array(self, **options: Any) -> Self: 'The shape, as a vector.'
    def shuffle(self, **options: Any) -> Self: '`data` with its first axis in random order.'
    def sigmoid(self, **options: Any) -> Self: '1 / (1 + e**-x), for each element x of `data`.'
    def sign(self, **options: Any) -> Self: 'x / |x|, or 0 if x is 0, for each element x of `data`.'
    def signsgd_update(self, grad: Any = None, lr: Any = None, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, **options: Any) -> Self: 'weight - lr (sign(grad) + wd weight).'
    def signum_update(self, grad: Any = None, mom: Any = None, lr: Any = None, momentum: Any = 0, wd: Any = 0, rescale_grad: Any = 1, clip_gradient: Any = -1, wd_lh: Any = 0, **options: Any) -> Self: 'weight + lr (sign(mom) - wd_lh weight).'
    def sin(self, **options: Any) -> Self: 'The sine of x, for each element x of `data`.'
    def sinh(self, **options: Any) -> Self: 'The hyperbolic sine of x, for each element x of `data`.'
    def size_array(self, **options: Any) -> Self: 'The number of elements, in a vector.'
    def slice(self, begin: Any = None, end: Any = None, step: Any = (), **options: Any) -> Self: "`data[begin[0]:end[0]:step[0], ...]`, with Python's rules for None and negative indices."
    def slice_axis(self, axis: Any = None, begin: Any = None, end: Any = None, **options: Any) -> Self: 'The elements from `begin` up to `end` along one axis.'
    def slice_like(self, shape_like: Any = None, axes: Any = (), **options: Any) -> Self: 'The front of `data` along `axes`, by default all, with the sizes of `shape_like`.'
    def smooth_l1(self, scalar: Any = 1.0, **options: Any) -> Self: '(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 1 / (2 s**2) beyond.'
    def softmax(self, length: Any = None, axis: Any = -1, temperature: Any = None, dtype: Any = None, use_length: Any = False, **options: Any) -> Self: 'exp(x) / sum(exp(x)), or with `use_length` over the first `length` of each line and 0 beyond, ...'
    def softmax_cross_entropy(self, label: Any = None, **options: Any) -> Self: 'The sum over the rows of -log(softmax(data)[label]).'
    def softmin(self, axis: Any = -1, temperature: Any = None, dtype: Any = None, **options: Any) -> Self: '`softmax` of `-data`.'
    def softsign(self, **options: Any) -> Self: 'x / (1 + |x|), for each element x of `data`.'
    def sort(self, axis: Any = -1, is_ascend: Any = True, **options: Any) -> Self: '`data` sorted along an axis; with None, all its elements.'
    def space_to_depth(self, block_size: Any = None, **options: Any) -> Self: 'The inverse of `depth_to_space`.'
    def split(self, num_outputs: Any = None, axis: Any = 1, squeeze_axis: Any = False, **options: Any) -> Any: 'Equal parts along an axis.'
    def sqrt(self, **options: Any) -> Self: 'The square root of x, for each element x of `data`.'
    def square(self, **options: Any) -> Self: 'x**2, for each element x of `data`.'
    def squeeze(self, axis: Any = None, **options: Any) -> Self: 'Without the given axes, which have size 1; by default without all such axes.'
    def stop_gradient(self, **options: Any) -> Self: '`data`, with a gradient of zero.'
    def sum(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The sum over `axis`: by default all axes, and with `exclude` the others.'
    def sum_axis(self, axis: Any = None, keepdims: Any = False, exclude: Any = False, **options: Any) -> Self: 'The sum over `axis`: by default all axes, and with `exclude` the others.'
    def swapaxes(self, dim1: Any = 0, dim2: Any = 0, **options: Any) -> Self: 'Two axes exchanged.'
    def take(self, indices: Any = None, axis: Any = 0, mode: Any = 'clip', **options: Any) -> Self: 'The slices of `a` at `indices` along an axis.'
    def tan(self, **options: Any) -> Self: 'The tangent of x, for each element x of `data`.'
    def tanh(self, **options: Any) -> Self: 'The hyperbolic tangent of x, for each element x of `data`.'
    def tile(self, reps: Any = None, **options: Any) -> Self: 'The whole array repeated along each axis.'
    def topk(self, axis: Any = -1, k: Any = 1, ret_typ: Any = 'indices', is_ascend: Any = False, dtype: Any = 'float32', **options: Any) -> Any: 'The k largest elements along an axis, or with `is_ascend` the smallest.'
    def trunc(self, **options: Any) -> Self: 'x rounded toward zero, for each element x of `data`.'
    def where(self, x: Any = None, y: Any = None, **options: Any) -> Self: '`x` where `condition` is not 0, else `y`.'
    def zeros_like(self, **options: Any) -> Self: 'Zeros with the shape and dtype of `data`.'

class NumpyMethods:
    def abs(self, **options: Any) -> Self: "NumPy's `absolute`."
    def absolute(self, **options: Any) -> Self: "NumPy's `absolute`."
    def acos(self, **options: Any) -> Self: "NumPy's `arccos`."
    def acosh(self, **options: Any) -> Self: "NumPy's `arccosh`."
    def add(self, x2: Any = None, **options: Any) -> Self: "NumPy's `add`."
    def all(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `all`."
    def amax(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `max`."
    def amin(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `min`."
    def any(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `any`."
    def arccos(self, **options: Any) -> Self: "NumPy's `arccos`."
    def arccosh(self, **options: Any) -> Self: "NumPy's `arccosh`."
    def arcsin(self, **options: Any) -> Self: "NumPy's `arcsin`."
    def arcsinh(self, **options: Any) -> Self: "NumPy's `arcsinh`."
    def arctan(self, **options: Any) -> Self: "NumPy's `arctan`."
    def arctan2(self, x2: Any = None, **options: Any) -> Self: "NumPy's `arctan2`."
    def arctanh(self, **options: Any) -> Self: "NumPy's `arctanh`."
    def argmax(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: 'The index of the first largest element along an axis; by default of all.'
    def argmin(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: 'The index of the first smallest element along an axis; by default of all.'
    def argsort(self, axis: Any = -1, descending: Any = False, **options: Any) -> Self: 'The indices that sort `a` along an axis; with None, all its elements.'
    def around(self, decimals: Any = 0, **options: Any) -> Self: 'The nearest number with so many decimals.'
    def asin(self, **options: Any) -> Self: "NumPy's `arcsin`."
    def asinh(self, **options: Any) -> Self: "NumPy's `arcsinh`."
    def atan(self, **options: Any) -> Self: "NumPy's `arctan`."
    def atan2(self, x2: Any = None, **options: Any) -> Self: "NumPy's `arctan2`."
    def atanh(self, **options: Any) -> Self: "NumPy's `arctanh`."
    def bitwise_and(self, x2: Any = None, **options: Any) -> Self: "NumPy's `bitwise_and`."
    def bitwise_invert(self, **options: Any) -> Self: "NumPy's `invert`."
    def bitwise_left_shift(self, x2: Any = None, **options: Any) -> Self: "NumPy's `left_shift`."
    def bitwise_not(self, **options: Any) -> Self: "NumPy's `invert`."
    def bitwise_or(self, x2: Any = None, **options: Any) -> Self: "NumPy's `bitwise_or`."
    def bitwise_right_shift(self, x2: Any = None, **options: Any) -> Self: "NumPy's `right_shift`."
    def bitwise_xor(self, x2: Any = None, **options: Any) -> Self: "NumPy's `bitwise_xor`."
    def broadcast_to(self, shape: Any = None, **options: Any) -> Self: '`array` repeated along new leading axes and along its axes of size 1.'
    def cbrt(self, **options: Any) -> Self: "NumPy's `cbrt`."
    def ceil(self, **options: Any) -> Self: "NumPy's `ceil`."
    def conj(self, **options: Any) -> Self: 'The complex conjugate.'
    def conjugate(self, **options: Any) -> Self: 'The complex conjugate.'
    def convolve(self, v: Any = None, mode: Any = 'full', **options: Any) -> Self: "NumPy's convolution of two vectors, by direct sums."
    def copysign(self, x2: Any = None, **options: Any) -> Self: "NumPy's `copysign`."
    def correlate(self, v: Any = None, mode: Any = 'valid', **options: Any) -> Self: "NumPy's cross-correlation of two vectors, which conjugates v."
    def cos(self, **options: Any) -> Self: "NumPy's `cos`."
    def cosh(self, **options: Any) -> Self: "NumPy's `cosh`."
    def count_nonzero(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `count_nonzero`."
    def cross(self, b: Any = None, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, **options: Any) -> Self: "NumPy's cross product."
    def cumprod(self, axis: Any = None, dtype: Any = None, include_initial: Any = False, **options: Any) -> Self: "NumPy's `cumprod`."
    def cumsum(self, axis: Any = None, dtype: Any = None, include_initial: Any = False, **options: Any) -> Self: "NumPy's `cumsum`."
    def cumulative_prod(self, axis: Any = None, dtype: Any = None, include_initial: Any = False, **options: Any) -> Self: "NumPy's `cumprod`."
    def cumulative_sum(self, axis: Any = None, dtype: Any = None, include_initial: Any = False, **options: Any) -> Self: "NumPy's `cumsum`."
    def deg2rad(self, **options: Any) -> Self: "NumPy's `radians`."
    def degrees(self, **options: Any) -> Self: "NumPy's `degrees`."
    def diag(self, k: Any = 0, axis1: Any = 0, axis2: Any = 1, **options: Any) -> Self: 'A matrix with a vector on its k-th diagonal; else that diagonal, as the last axis.'
    def diagonal(self, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, **options: Any) -> Self: 'The elements whose index on `axis2` is that on `axis1` plus `offset`, as the last axis.'
    def diff(self, n: Any = 1, axis: Any = -1, **options: Any) -> Self: 'The differences of order n between neighbours along an axis.'
    def divide(self, x2: Any = None, **options: Any) -> Self: "NumPy's `divide`."
    def dot(self, b: Any = None, **options: Any) -> Self: "NumPy's dot: the sum over the last axis of `a` and the second-to-last (or only) one of `b`."
    def equal(self, x2: Any = None, **options: Any) -> Self: "NumPy's `equal`."
    def exp(self, **options: Any) -> Self: "NumPy's `exp`."
    def expand_dims(self, axis: Any = (0,), **options: Any) -> Self: 'New axes of size 1, at the given places in the result.'
    def expm1(self, **options: Any) -> Self: "NumPy's `expm1`."
    def fix(self, **options: Any) -> Self: "NumPy's `trunc`."
    def flip(self, axis: Any = None, **options: Any) -> Self: 'The order along the given axes reversed; by default along all.'
    def floor(self, **options: Any) -> Self: "NumPy's `floor`."
    def floor_divide(self, x2: Any = None, **options: Any) -> Self: "NumPy's `floor_divide`."
    def greater(self, x2: Any = None, **options: Any) -> Self: "NumPy's `greater`."
    def greater_equal(self, x2: Any = None, **options: Any) -> Self: "NumPy's `greater_equal`."
    def hypot(self, x2: Any = None, **options: Any) -> Self: "NumPy's `hypot`."
    def invert(self, **options: Any) -> Self: "NumPy's `invert`."
    def isclose(self, b: Any = None, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False, **options: Any) -> Self: 'Whether `|a - b| <= atol + rtol * |b|`.'
    def isfinite(self, **options: Any) -> Self: "NumPy's `isfinite`."
    def isinf(self, **options: Any) -> Self: "NumPy's `isinf`."
    def isnan(self, **options: Any) -> Self: "NumPy's `isnan`."
    def kron(self, b: Any = None, **options: Any) -> Self: 'The Kronecker product over all axes: a block a[i, j, ...] * b for each element of `a`.'
    def left_shift(self, x2: Any = None, **options: Any) -> Self: "NumPy's `left_shift`."
    def less(self, x2: Any = None, **options: Any) -> Self: "NumPy's `less`."
    def less_equal(self, x2: Any = None, **options: Any) -> Self: "NumPy's `less_equal`."
    def log(self, **options: Any) -> Self: "NumPy's `log`."
    def log10(self, **options: Any) -> Self: "NumPy's `log10`."
    def log1p(self, **options: Any) -> Self: "NumPy's `log1p`."
    def log2(self, **options: Any) -> Self: "NumPy's `log2`."
    def logaddexp(self, x2: Any = None, **options: Any) -> Self: "NumPy's `logaddexp`."
    def logical_and(self, x2: Any = None, **options: Any) -> Self: "NumPy's `logical_and`."
    def logical_not(self, **options: Any) -> Self: "NumPy's `logical_not`."
    def logical_or(self, x2: Any = None, **options: Any) -> Self: "NumPy's `logical_or`."
    def logical_xor(self, x2: Any = None, **options: Any) -> Self: "NumPy's `logical_xor`."
    def matmul(self, b: Any = None, **options: Any) -> Self: "NumPy's matmul: matrix products over batch axes that broadcast."
    def matrix_transpose(self, **options: Any) -> Self: 'The last two axes exchanged.'
    def max(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `max`."
    def maximum(self, x2: Any = None, **options: Any) -> Self: "NumPy's `maximum`."
    def mean(self, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `mean`."
    def min(self, axis: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `min`."
    def minimum(self, x2: Any = None, **options: Any) -> Self: "NumPy's `minimum`."
    def mod(self, x2: Any = None, **options: Any) -> Self: "NumPy's `remainder`."
    def moveaxis(self, source: Any = None, destination: Any = None, **options: Any) -> Self: 'Some axes in new places.'
    def multiply(self, x2: Any = None, **options: Any) -> Self: "NumPy's `multiply`."
    def negative(self, **options: Any) -> Self: "NumPy's `negative`."
    def nextafter(self, x2: Any = None, **options: Any) -> Self: "NumPy's `nextafter`."
    def not_equal(self, x2: Any = None, **options: Any) -> Self: "NumPy's `not_equal`."
    def outer(self, b: Any = None, **options: Any) -> Self: 'The matrix of the products a[i] b[j], where both operands are flattened.'
    def permute_dims(self, axes: Any = None, **options: Any) -> Self: 'The axes in the given order, by default reversed.'
    def polyval(self, x: Any = None, **options: Any) -> Self: 'The polynomial with the coefficients p, from the highest power down.'
    def positive(self, **options: Any) -> Self: "NumPy's `positive`."
    def pow(self, x2: Any = None, **options: Any) -> Self: "NumPy's `power`."
    def power(self, x2: Any = None, **options: Any) -> Self: "NumPy's `power`."
    def prod(self, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `prod`."
    def rad2deg(self, **options: Any) -> Self: "NumPy's `degrees`."
    def radians(self, **options: Any) -> Self: "NumPy's `radians`."
    def ravel(self, order: Any = 'C', **options: Any) -> Self: 'All elements in one vector.'
    def reciprocal(self, **options: Any) -> Self: "NumPy's `reciprocal`."
    def remainder(self, x2: Any = None, **options: Any) -> Self: "NumPy's `remainder`."
    def repeat(self, repeats: Any = None, axis: Any = None, **options: Any) -> Self: 'Each element along an axis `repeats` times: one count for all, or one for each.'
    def right_shift(self, x2: Any = None, **options: Any) -> Self: "NumPy's `right_shift`."
    def rint(self, **options: Any) -> Self: "NumPy's `rint`."
    def roll(self, shift: Any = None, axis: Any = None, **options: Any) -> Self: 'The elements moved along some axes, by default in C order.'
    def round(self, decimals: Any = 0, **options: Any) -> Self: 'The nearest number with so many decimals.'
    def searchsorted(self, v: Any = None, side: Any = 'left', **options: Any) -> Self: 'Where each element of `v` would be inserted to keep the vector `a` sorted.'
    def sign(self, **options: Any) -> Self: "NumPy's `sign`."
    def signbit(self, **options: Any) -> Self: "NumPy's `signbit`."
    def sin(self, **options: Any) -> Self: "NumPy's `sin`."
    def sinh(self, **options: Any) -> Self: "NumPy's `sinh`."
    def sqrt(self, **options: Any) -> Self: "NumPy's `sqrt`."
    def square(self, **options: Any) -> Self: "NumPy's `square`."
    def squeeze(self, axis: Any = None, **options: Any) -> Self: 'Without the given axes, which have size 1; by default without all such axes.'
    def std(self, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, **options: Any) -> Self: "NumPy's `std`."
    def subtract(self, x2: Any = None, **options: Any) -> Self: "NumPy's `subtract`."
    def sum(self, axis: Any = None, dtype: Any = None, keepdims: Any = False, **options: Any) -> Self: "NumPy's `sum`."
    def swapaxes(self, axis1: Any = None, axis2: Any = None, **options: Any) -> Self: 'Two axes exchanged.'
    def take(self, indices: Any = None, axis: Any = None, mode: Any = 'raise', **options: Any) -> Self: "NumPy's `take`."
    def take_along_axis(self, indices: Any = None, axis: Any = -1, **options: Any) -> Self: "NumPy's `take_along_axis`."
    def tan(self, **options: Any) -> Self: "NumPy's `tan`."
    def tanh(self, **options: Any) -> Self: "NumPy's `tanh`."
    def tile(self, reps: Any = None, **options: Any) -> Self: 'The whole array repeated along each axis.'
    def trace(self, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, **options: Any) -> Self: 'The sum of `diagonal`.'
    def tril(self, k: Any = 0, **options: Any) -> Self: 'Zeros above the k-th diagonal.'
    def triu(self, k: Any = 0, **options: Any) -> Self: 'Zeros below the k-th diagonal.'
    def true_divide(self, x2: Any = None, **options: Any) -> Self: "NumPy's `divide`."
    def trunc(self, **options: Any) -> Self: "NumPy's `trunc`."
    def var(self, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, correction: Any = 0, **options: Any) -> Self: "NumPy's `var`."
    def vecdot(self, x2: Any = None, axis: Any = -1, **options: Any) -> Self: 'The sum of conj(x1) * x2 along an axis.'
    def where(self, x: Any = None, y: Any = None, **options: Any) -> Self: '`x` where the condition holds and `y` elsewhere.'
