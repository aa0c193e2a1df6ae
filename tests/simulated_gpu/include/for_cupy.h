// What NVRTC gives CuPy's own kernels, and the headers that all of them include.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <type_traits>

#include "cuda_fp16.h"
#include "threads.h"

#define __noinline__

const int warpSize = 32;
template <class A, class B> using Common =
    std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, std::common_type_t<A, B>>;
template <class A, class B> Common<A, B> min(A a, B b) { return a < b || b != b ? a : b; }
template <class A, class B> Common<A, B> max(A a, B b) { return a > b || b != b ? a : b; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline double sinpi(double x) { return sin(M_PI * x); }
inline double cospi(double x) { return cos(M_PI * x); }
inline double erfinv(double y) {
  if (!(fabs(y) < 1)) return fabs(y) == 1 ? y * INFINITY : NAN;
  double x = 0;
  for (int step = 0; step < 64; ++step) x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
  return x;
}

template <class T> T atomicCAS(T* at, T expected, T value) {
  T old = *at;
  *at = old == expected ? value : old;
  return old;
}
inline void atomicMax(long long* at, long long x) { *at = max(*at, x); }
template <class T> T atomicAdd(T* at, std::common_type_t<T> x) { return (*at += x) - x; }

inline void __syncwarp(unsigned = 0) { sync_warp(); }
template <class T> T __shfl_sync(unsigned, T value, int lane, int width = warpSize) {
  static T offered[1024];
  offered[threadIdx.x] = value;
  sync_warp();
  value = offered[threadIdx.x / width * width + lane % width];
  sync_warp();
  return value;
}

#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
