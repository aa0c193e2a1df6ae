"""The threads of a native pass, as two more of the driver's records:

    parallel   count, record...
    alone      the address of a `ThreadSwitch`, a record

The caller of `parallel` posts a task to each worker, runs the first itself, and then takes back
those that nobody has begun. So it never waits for a thread that a busy machine is not running,
and what each task computes does not depend on who runs it. While the pool serves one caller, any
other runs its tasks in turn.

OpenBLAS's threads wait for each other at every call. Under `alone` it uses none.
"""

from __future__ import annotations

import ctypes
import functools
import platform

from graphlab import _forks
from graphlab.blas.routines import MAX_THREADS
from graphlab.executor.native import jit

_SPINS, _YIELDS = 1 << 11, 1 << 12
"""How often an idle worker looks for work, and then also gives way to other threads, before it
sleeps: about 50 us, and 2 ms."""

_NOT_STARTED, _AWAKE, _ASLEEP = range(3)
_PAUSE = "call void @llvm.x86.sse2.pause()" if platform.machine() in ("x86_64", "AMD64") else ""

_WORKER_I = "%worker = getelementptr %Worker, ptr @workers, i64 %i" + "".join(
    f"\n%{name} = getelementptr %Worker, ptr %worker, i64 0, i32 {index}"
    for index, name in enumerate(("task", "done", "state", "mutex", "signal"))
)

_SOURCE = f"""
%Worker = type {{ ptr, i64, i64, [16 x i64], [13 x i64] }}
@workers = internal global [{MAX_THREADS} x %Worker] zeroinitializer, align 128
@taken = internal global i64 0, align 128

declare i32 @pthread_create(ptr, ptr, ptr, i64)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)
declare i32 @sched_yield()
declare void @llvm.x86.sse2.pause()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; Whether the word became other than 0 within so many looks.
define internal i1 @await(ptr %word, i64 %spins, i64 %looks) nounwind {{
entry:
  br label %look
look:
  %i = phi i64 [0, %entry], [%next, %spin], [%next, %yield]
  %value = load atomic i64, ptr %word acquire, align 8
  %found = icmp ne i64 %value, 0
  %late = icmp eq i64 %i, %looks
  %stop = or i1 %found, %late
  br i1 %stop, label %done, label %again
again:
  %next = add i64 %i, 1
  %early = icmp slt i64 %i, %spins
  br i1 %early, label %spin, label %yield
spin:
  {_PAUSE}
  br label %look
yield:
  call i32 @sched_yield()
  br label %look
done:
  ret i1 %found
}}

; Run the task of this worker, unless another thread has begun it.
define internal void @claim(i64 %i, ptr %unused) nounwind {{
  {_WORKER_I}
  %record = atomicrmw xchg ptr %task, ptr null seq_cst
  %gone = icmp eq ptr %record, null
  br i1 %gone, label %end, label %run
run:
  %function = load ptr, ptr %record
  call i64 %function(ptr %record)
  store atomic i64 1, ptr %done release, align 8
  br label %end
end:
  ret void
}}

define internal ptr @work(i64 %i) nounwind {{
  {_WORKER_I}
  br label %idle
idle:
  %posted = call i1 @await(ptr %task, i64 {_SPINS}, i64 {_SPINS + _YIELDS})
  br i1 %posted, label %run, label %doze
run:
  call void @claim(i64 %i, ptr null)
  br label %idle
doze:
  call i32 @pthread_mutex_lock(ptr %mutex)
  store atomic i64 {_ASLEEP}, ptr %state seq_cst, align 8
  %record = load atomic ptr, ptr %task seq_cst, align 8
  %none = icmp eq ptr %record, null
  br i1 %none, label %sleep, label %rise
sleep:
  call i32 @pthread_cond_wait(ptr %signal, ptr %mutex)
  br label %rise
rise:
  store atomic i64 {_AWAKE}, ptr %state seq_cst, align 8
  call i32 @pthread_mutex_unlock(ptr %mutex)
  br label %idle
}}

; A worker that cannot be started is one that never claims its task.
define internal void @post(i64 %i, ptr %record) nounwind {{
  %thread = alloca ptr
  {_WORKER_I}
  store atomic i64 0, ptr %done monotonic, align 8
  store atomic ptr %record, ptr %task seq_cst, align 8
  %was = load atomic i64, ptr %state seq_cst, align 8
  switch i64 %was, label %end [i64 {_NOT_STARTED}, label %start  i64 {_ASLEEP}, label %wake]
start:
  store atomic i64 {_AWAKE}, ptr %state seq_cst, align 8
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %signal, ptr null)
  call i32 @pthread_create(ptr %thread, ptr null, ptr @work, i64 %i)
  br label %end
wake:
  call i32 @pthread_mutex_lock(ptr %mutex)
  call i32 @pthread_cond_signal(ptr %signal)
  call i32 @pthread_mutex_unlock(ptr %mutex)
  br label %end
end:
  ret void
}}

define internal void @wait_for(i64 %i, ptr %record) nounwind {{
  {_WORKER_I}
  call i1 @await(ptr %done, i64 {8 * _SPINS}, i64 -1)
  ret void
}}

define internal void @run_here(i64 %i, ptr %record) nounwind {{
  %function = load ptr, ptr %record
  call i64 %function(ptr %record)
  ret void
}}

; Call `action(number, record)` for the tasks from `first` up to `stop`: at least one.
define internal void @each(ptr %r, i64 %first, i64 %stop, ptr %action) nounwind {{
entry:
  br label %body
body:
  %i = phi i64 [%first, %entry], [%next, %body]
  %record.at = getelementptr [1 x ptr], ptr %r, i64 2, i64 %i
  %record = load ptr, ptr %record.at
  call void %action(i64 %i, ptr %record)
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %stop
  br i1 %more, label %body, label %end
end:
  ret void
}}

define i64 @parallel(ptr %r) nounwind {{
  %count.at = getelementptr i64, ptr %r, i64 1
  %count = load i64, ptr %count.at
  %was = atomicrmw xchg ptr @taken, i64 1 acquire
  %free = icmp eq i64 %was, 0
  br i1 %free, label %share, label %in_turn
share:
  call void @each(ptr %r, i64 1, i64 %count, ptr @post)
  call void @each(ptr %r, i64 0, i64 1, ptr @run_here)
  call void @each(ptr %r, i64 1, i64 %count, ptr @claim)
  call void @each(ptr %r, i64 1, i64 %count, ptr @wait_for)
  store atomic i64 0, ptr @taken release, align 8
  ret i64 0
in_turn:
  call void @each(ptr %r, i64 0, i64 %count, ptr @run_here)
  ret i64 0
}}

define void @forget_workers() nounwind {{
  call void @llvm.memset.p0.i64(ptr @workers, i8 0, i64 {256 * MAX_THREADS}, i1 false)
  ret void
}}
"""

_ALONE = """
; The first caller in turns OpenBLAS's threads off, and the last one out turns them on again.
define internal void @count_caller(ptr %switch, i64 %change) nounwind {
entry:
  %set.at = getelementptr i64, ptr %switch, i64 1
  %version = getelementptr i64, ptr %switch, i64 2
  %callers = getelementptr i64, ptr %switch, i64 3
  %usual = getelementptr i64, ptr %switch, i64 4
  %get = load ptr, ptr %switch
  %set = load ptr, ptr %set.at
  br label %lock
lock:
  %was = atomicrmw or ptr %version, i64 1 acquire
  %held = trunc i64 %was to i1
  br i1 %held, label %lock, label %count
count:
  %before = load i64, ptr %callers
  %after = add i64 %before, %change
  store i64 %after, ptr %callers
  %first = icmp eq i64 %before, 0
  br i1 %first, label %off, label %later
off:
  %threads = call i32 %get()
  store i32 %threads, ptr %usual
  br label %edge
later:
  %last = icmp eq i64 %after, 0
  br i1 %last, label %edge, label %unlock
edge:
  %found = load i32, ptr %usual
  %several = icmp sgt i32 %found, 1
  br i1 %several, label %change.them, label %unlock
change.them:
  %wanted = select i1 %first, i32 1, i32 %found
  call void %set(i32 %wanted)
  br label %unlock
unlock:
  atomicrmw add ptr %version, i64 1 release
  ret void
}

define i64 @alone(ptr %r) nounwind {
  %switch.at = getelementptr ptr, ptr %r, i64 1
  %record.at = getelementptr ptr, ptr %r, i64 2
  %switch = load ptr, ptr %switch.at
  %record = load ptr, ptr %record.at
  %function = load ptr, ptr %record
  call void @count_caller(ptr %switch, i64 1)
  %status = call i64 %function(ptr %record)
  call void @count_caller(ptr %switch, i64 -1)
  ret i64 %status
}
"""


@functools.cache
def parallel() -> jit.Address:
    address, forget_workers = jit.define(_SOURCE, "parallel", "forget_workers")
    _forks.in_child(lambda: ctypes.CFUNCTYPE(None)(int(forget_workers))())
    return address


@functools.cache
def alone() -> jit.Address:
    return jit.define(_ALONE, "alone")[0]
