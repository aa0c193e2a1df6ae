// What a CUDA kernel sees of its thread, for g++. threads.cpp has the other side.
#pragma once

#define __device__
#define __host__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static  // blocks run one after the other

struct Triple { unsigned x, y, z; };
extern "C" {
extern Triple threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
void sync_warp();
// The address, if an element of this size may lie there on the current device.
void* checked(long long address, int size);
}

// A launch gives a pointer to each argument.
template <unsigned long... At> struct Positions {
  template <class... Taken> static void call(void (*kernel)(Taken...), void** arguments) {
    kernel(*(Taken*)arguments[At]...);
  }
};
template <class... Taken> void call_with(void (*kernel)(Taken...), void** arguments) {
  Positions<__integer_pack(sizeof...(Taken))...>::call(kernel, arguments);
}
