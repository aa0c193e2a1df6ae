"""The fixed native code that walks a table of records, so that no Python runs between steps.

A record is a run of 64-bit words. The first is the address of a function, which is called with
the record's own address and returns 0, or else LAPACK's status. After that first word:

    sequence   count, position, record...
    repeat     count, position, record, n, n times (word to advance, by how much)
    loop       a flag's address, position, a record to run while that byte is not 0
    branch     a flag's address, position, a record to run if that byte is not 0, and one if it is
    apart      two addresses, a record to run if they differ
    visit      a record of relocations, the address of each buffer of a frame for its table
    call       routine, status, `MAX_ARGUMENTS` pointers
    recall     the address of the status of a call that ran in parallel
    poll       C's `time`, its last result, a record to run if that has changed

Before a table runs it is moved to its frame, by a record of relocations:

    table, n, n times (slot in the frame, its last address, first word, end of words), words...

where the last `words` are the addresses of all that point into those buffers.

After a failure, each `position` says how far its record had come.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from graphlab._tuples import NamedTuple
from graphlab.executor.native import jit

MAX_ARGUMENTS = 20
POSITION = STATUS = 2
"""The index of those words in their records."""

_TUPLE_ITEMS, _ARRAY_DATA = tuple.__basicsize__, object.__basicsize__
"""A tuple's items follow its fixed part, and in NumPy's C ABI an array's pointer to its elements
follows the object's header. Reading them there is ten times quicker than asking each array."""

_ON_A_FRAME = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.py_object)


def _words(**types: str) -> str:
    """Name the words after the first: `%name` is the value and `%name.at` the address."""
    return "\n".join(
        f"%{name}.at = getelementptr i64, ptr %r, i64 {index}\n"
        f"%{name} = load {kind}, ptr %{name}.at"
        for index, (name, kind) in enumerate(types.items(), start=1)
    )


def _enter(slot: str, call: str = "call") -> str:
    """Set `%status` by running the record whose address is in that slot."""
    return f"""%record = load ptr, ptr {slot}
  %function = load ptr, ptr %record
  %status = {call} i64 %function(ptr %record)"""


_ADDRESS_IN_TUPLE = f"""
  %objects = getelementptr i8, ptr %frame, i64 {_TUPLE_ITEMS}
  %object.at = getelementptr ptr, ptr %objects, i64 %slot
  %object = load ptr, ptr %object.at
  %new.at = getelementptr i8, ptr %object, i64 {_ARRAY_DATA}"""
_ADDRESS_IN_WORDS = "%new.at = getelementptr i64, ptr %frame, i64 %slot"


def _relocate(name: str, find: str) -> str:
    """The code for `find` sets `%new.at` to where the `%frame` holds the address for a `%slot`."""
    return f"""
define internal void @{name}(ptr %r, ptr %frame) nounwind {{
entry:
  {_words(n="i64")}
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %buffer], [%next, %move]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %buffer, label %done
buffer:
  %next = add i64 %i, 1
  %slot.at = getelementptr [4 x i64], ptr %r, i64 %i, i64 2
  %old.at = getelementptr i64, ptr %slot.at, i64 1
  %first.at = getelementptr i64, ptr %slot.at, i64 2
  %end.at = getelementptr i64, ptr %slot.at, i64 3
  %slot = load i64, ptr %slot.at
  %old = load i64, ptr %old.at
  %first = load ptr, ptr %first.at
  %end = load ptr, ptr %end.at
  {find}
  %new = load i64, ptr %new.at
  store i64 %new, ptr %old.at
  %distance = sub i64 %new, %old
  %same = icmp eq i64 %distance, 0
  br i1 %same, label %test, label %move
move:
  %word.at = phi ptr [%first, %buffer], [%following, %move]
  %word = load ptr, ptr %word.at
  %address = load i64, ptr %word
  %moved = add i64 %address, %distance
  store i64 %moved, ptr %word
  %following = getelementptr ptr, ptr %word.at, i64 1
  %last = icmp eq ptr %following, %end
  br i1 %last, label %test, label %move
done:
  ret void
}}
"""


_ARGUMENTS = {f"a{index}": "ptr" for index in range(MAX_ARGUMENTS)}
_CORE = f"""
define i64 @sequence(ptr %r) nounwind {{
entry:
  {_words(count="i64", position="i64")}
  %first = getelementptr i64, ptr %r, i64 3
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %body, label %done
body:
  %slot = getelementptr ptr, ptr %first, i64 %i
  {_enter("%slot")}
  %next = add i64 %i, 1
  %ok = icmp eq i64 %status, 0
  br i1 %ok, label %test, label %failed
failed:
  store i64 %i, ptr %position.at
  ret i64 %status
done:
  ret i64 0
}}

define internal void @advance(ptr %pairs, i64 %n, i64 %times) nounwind {{
entry:
  br label %body
body:
  %i = phi i64 [0, %entry], [%next, %body]
  %word.at = getelementptr [2 x i64], ptr %pairs, i64 %i, i64 0
  %step.at = getelementptr [2 x i64], ptr %pairs, i64 %i, i64 1
  %word = load ptr, ptr %word.at
  %step = load i64, ptr %step.at
  %old = load i64, ptr %word
  %distance = mul i64 %step, %times
  %new = add i64 %old, %distance
  store i64 %new, ptr %word
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}}

define i64 @repeat(ptr %r) nounwind {{
entry:
  {_words(count="i64", position="i64", inner="ptr", n="i64")}
  %pairs = getelementptr i64, ptr %r, i64 5
  br label %body
body:
  %i = phi i64 [0, %entry], [%next, %body]
  {_enter("%inner.at")}
  call void @advance(ptr %pairs, i64 %n, i64 1)
  %next = add i64 %i, 1
  %ok = icmp eq i64 %status, 0
  %more = icmp slt i64 %next, %count
  %again = and i1 %ok, %more
  br i1 %again, label %body, label %done
done:
  store i64 %i, ptr %position.at
  %back = sub i64 0, %next
  call void @advance(ptr %pairs, i64 %n, i64 %back)
  ret i64 %status
}}

define i64 @poll(ptr %r) nounwind {{
  {_words(clock="ptr", then="i64", inner="ptr")}
  %now = call i64 %clock(ptr null)
  %same = icmp eq i64 %now, %then
  br i1 %same, label %done, label %run
run:
  store i64 %now, ptr %then.at
  {_enter("%inner.at")}
  ret i64 %status
done:
  ret i64 0
}}

{_relocate("to_arrays", _ADDRESS_IN_TUPLE)}

define i64 @run(ptr %r, ptr %tuple) nounwind {{
  call void @to_arrays(ptr %r, ptr %tuple)
  %table = load ptr, ptr %r
  %status = tail call i64 @sequence(ptr %table)
  ret i64 %status
}}
"""

_CALLS = f"""
define i64 @call(ptr %r) nounwind {{
  {_words(routine="ptr", status="i32", **_ARGUMENTS)}
  store i64 0, ptr %status.at
  call void %routine({", ".join(f"ptr %{name}" for name in _ARGUMENTS)})
  %info = load i32, ptr %status.at
  %result = sext i32 %info to i64
  ret i64 %result
}}

define i64 @recall(ptr %r) nounwind {{
  {_words(status="ptr")}
  %info = load i32, ptr %status
  %result = sext i32 %info to i64
  ret i64 %result
}}
"""

_CONTROL = f"""
define i64 @loop(ptr %r) nounwind {{
entry:
  {_words(flag="ptr", position="i64", inner="ptr")}
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %body]
  %byte = load i8, ptr %flag
  %more = icmp ne i8 %byte, 0
  br i1 %more, label %body, label %done
body:
  {_enter("%inner.at")}
  %next = add i64 %i, 1
  %ok = icmp eq i64 %status, 0
  br i1 %ok, label %test, label %failed
failed:
  store i64 %i, ptr %position.at
  ret i64 %status
done:
  ret i64 0
}}

define i64 @branch(ptr %r) nounwind {{
  {_words(flag="ptr", position="i64", first="ptr")}
  %byte = load i8, ptr %flag
  %down = icmp eq i8 %byte, 0
  %arm = zext i1 %down to i64
  store i64 %arm, ptr %position.at
  %slot = getelementptr ptr, ptr %first.at, i64 %arm
  {_enter("%slot", "tail call")}
  ret i64 %status
}}

define i64 @apart(ptr %r) nounwind {{
  {_words(first="ptr", second="ptr", inner="ptr")}
  %same = icmp eq ptr %first, %second
  br i1 %same, label %done, label %run
run:
  {_enter("%inner.at", "tail call")}
  ret i64 %status
done:
  ret i64 0
}}

{_relocate("to_addresses", _ADDRESS_IN_WORDS)}

define i64 @visit(ptr %r) nounwind {{
  {_words(relocations="ptr", frame="ptr")}
  call void @to_addresses(ptr %relocations, ptr %frame.at)
  {_enter("%relocations", "tail call")}
  ret i64 %status
}}
"""


class Driver(NamedTuple):
    """The addresses of the driver's functions."""

    sequence: jit.Address
    repeat: jit.Address
    poll: jit.Address
    run: jit.Address
    call: jit.Address
    recall: jit.Address
    loop: jit.Address
    branch: jit.Address
    apart: jit.Address
    visit: jit.Address


@functools.cache
def driver() -> Driver:
    """It is in three modules, since most programs need only the first."""
    return Driver(
        *jit.define(_CORE, "sequence", "repeat", "poll", "run"),
        *jit.define(_CALLS, "call", "recall"),
        *jit.define(_CONTROL, "loop", "branch", "apart", "visit"),
    )


@functools.cache
def run_table() -> Callable[[Any, tuple[Any, ...]], int]:
    """`f(the record of relocations, a frame's arrays)`, which releases the GIL."""
    return _ON_A_FRAME(int(driver().run))
