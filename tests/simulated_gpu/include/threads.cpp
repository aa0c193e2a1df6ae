// Runs a grid on one host thread. Where a kernel has barriers, each of its threads is a fibre.
#include <sys/mman.h>
#include <ucontext.h>

#include "threads.h"

extern "C" {
Triple threadIdx, blockIdx, blockDim, gridDim;
}

namespace {
enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct Fibre { void* resume[5]; State state; bool exists; };
const unsigned WARP = 32, MAX_THREADS = 1024;
const unsigned long STACK = 4 << 20;

Fibre fibres[MAX_THREADS];
void* scheduler[5];
unsigned current;
void (*kernel)(void**);
void** arguments;
long long low, high, fault;
bool backwards;

// swapcontext would make a system call at each switch.
__attribute__((noinline)) void jump(void** target) { __builtin_longjmp(target, 1); }

__attribute__((noinline)) void pause(State state) {
  fibres[current].state = state;
  if (!__builtin_setjmp(fibres[current].resume)) jump(scheduler);
}

void serve() {
  for (;;) {
    kernel(arguments);
    pause(DONE);
  }
}

void become(unsigned t) {
  current = t;
  threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
}

__attribute__((noinline)) void resume(unsigned t) {
  become(t);
  if (__builtin_setjmp(scheduler)) return;
  if (fibres[current].exists) jump(fibres[current].resume);
  static ucontext_t start;
  getcontext(&start);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  start.uc_stack = {mmap(0, STACK, PROT_READ | PROT_WRITE, flags, -1, 0), 0, STACK};
  makecontext(&start, serve, 0);
  fibres[current].exists = true;
  setcontext(&start);
}

unsigned nth(unsigned i, unsigned count) { return backwards ? count - 1 - i : i; }

void run_fibres(unsigned threads) {
  for (unsigned t = 0; t < threads; ++t) fibres[t].state = READY;
  const unsigned warps = (threads + WARP - 1) / WARP;
  for (bool waiting = true; waiting;) {
    for (unsigned w = 0; w < warps; ++w)
      for (bool moved = true; moved;) {
        moved = false;
        for (unsigned lane = 0; lane < WARP; ++lane) {
          unsigned t = nth(w, warps) * WARP + nth(lane, WARP);
          if (t < threads && fibres[t].state <= AT_WARP_BARRIER) resume(t), moved = true;
        }
      }
    waiting = false;
    for (unsigned t = 0; t < threads; ++t)
      if (fibres[t].state == AT_BLOCK_BARRIER) fibres[t].state = READY, waiting = true;
  }
}
}  // namespace

void __syncthreads() { pause(AT_BLOCK_BARRIER); }
void sync_warp() { pause(AT_WARP_BARRIER); }

void* checked(long long address, int size) {
  static long long harmless;
  if (low <= address && address + size <= high && address % size == 0) return (void*)address;
  fault = address ? address : -1;
  return &harmless;
}

// Gives an address that the kernel must not have used, or 0. The order of threads and of blocks
// changes from launch to launch, so that a kernel which depends on it gives different results.
extern "C" long long run_grid(void (*function)(void**), void** given, const Triple* sizes,
                              bool has_barriers, bool reverse, long long first, long long end) {
  kernel = function, arguments = given, gridDim = sizes[0], blockDim = sizes[1];
  low = first, high = end, fault = 0, backwards = reverse;
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
  for (unsigned i = 0; i < blocks; ++i) {
    unsigned b = nth(i, blocks);
    blockIdx = {b % gridDim.x, b / gridDim.x % gridDim.y, b / gridDim.x / gridDim.y};
    if (has_barriers) run_fibres(threads);
    else for (unsigned t = 0; t < threads; ++t) become(nth(t, threads)), kernel(arguments);
  }
  return fault;
}
