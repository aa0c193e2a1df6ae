// As much of CUDA's half type as CuPy's float16 is built on.
#pragma once

struct __half_raw { unsigned short x; };
struct half {
  _Float16 value;
  half() = default;
  template <class T> half(T x) : value(x) {}
  half(__half_raw raw) : value(__builtin_bit_cast(_Float16, raw)) {}
  operator float() const { return value; }
  operator __half_raw() const { return __builtin_bit_cast(__half_raw, value); }
};
inline unsigned short __half_as_ushort(half h) { return __half_raw(h).x; }
inline half __ushort_as_half(unsigned short x) { return __half_raw{x}; }
