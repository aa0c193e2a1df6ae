// What NVRTC gives graphlab's kernels without a header. <math.h> would take long to read.
#include "threads.h"

#define UNARY(name) double name(double); float name##f(float);
#define BINARY(name) double name(double, double); float name##f(float, float);
extern "C" {
UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(fabs) UNARY(cbrt) UNARY(erf)
UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10) UNARY(lgamma)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(tgamma)
UNARY(asin) UNARY(acos) UNARY(atan) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(copysign) BINARY(hypot) BINARY(nextafter) BINARY(fmod) BINARY(atan2) BINARY(pow)
double fma(double, double, double);
float fmaf(float, float, float);
}

inline float from_half(unsigned short h) { return __builtin_bit_cast(_Float16, h); }
inline unsigned short to_half(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }
