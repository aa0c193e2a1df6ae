import ctypes
import errno
import itertools
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphlab as mx
from graphlab.errors import DeviceError
from graphlab.executor.native import codegen, disk_cache, jit, nest_kernel

KEY = "ab" * 32
_answers = itertools.count(1000)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    """Calling the result loads one module as a new process would, and counts compilations."""
    answer, compiled, compile_ = next(_answers), [], codegen.generate
    source = f"""define i64 @f() {{
        %slot = alloca i64
        store i64 {answer}, ptr %slot
        %answer = load i64, ptr %slot
        ret i64 %answer }}"""
    monkeypatch.setattr(
        codegen, "generate", lambda batch: compiled.extend(x.text for x in batch) or compile_(batch)
    )

    def load(ending=""):
        monkeypatch.setattr(jit, "_modules", {})
        assert ctypes.CFUNCTYPE(ctypes.c_int64)(jit.load(source + ending, "f")[0])() == answer
        return sum(text.startswith(source) for text in compiled)

    return load


def entries(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def test_code_is_compiled_once_for_each_toolchain_and_source(compilations, monkeypatch):
    assert [compilations(), compilations()] == [1, 1]
    assert [compilations(" "), compilations(" ")] == [2, 2]
    assert jit.llvm.get_host_cpu_name() in codegen.toolchain()
    monkeypatch.setattr(codegen, "toolchain", lambda: "another CPU")
    assert compilations() == 3


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:20], lambda b: b[:-1], lambda b: b[:99] + b"?" + b[100:]],
)
def test_a_damaged_entry_is_replaced(compilations, cache, damage):
    compilations()
    (entry,) = entries(cache)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compilations(), compilations()] == [2, 2]


def test_an_entry_under_another_name_is_ignored(cache):
    disk_cache.write(KEY, b"code")
    (entry,) = entries(cache)
    entry.rename(entry.with_name("cd" + KEY[2:]))
    assert disk_cache.read("cd" + KEY[2:]) is None


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("bit", [0o020, 0o002])
def test_what_others_can_write_is_not_loaded(cache, depth, bit):
    disk_cache.write(KEY, b"code")
    (entry,) = entries(cache)
    path = [entry, *entry.parents][depth]
    path.chmod(path.stat().st_mode | bit)
    assert disk_cache.read(KEY) is None


def test_what_others_own_is_not_loaded(monkeypatch):
    disk_cache.write(KEY, b"code")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert disk_cache.read(KEY) is None


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_still_serves(compilations, cache, monkeypatch, code):
    def refuse(*args):
        raise OSError(code, os.strerror(code))

    compilations()
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(os, "utime", refuse)
    assert [compilations(), compilations(" "), compilations(" ")] == [1, 2, 3]
    assert len(entries(cache)) == 1


def test_a_file_in_place_of_the_directory_turns_the_cache_off(compilations, cache):
    cache.touch()
    assert [compilations(), compilations()] == [1, 2]


def test_the_default_place(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHLAB_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    disk_cache.write(KEY, b"code")
    assert len(entries(tmp_path / "graphlab")) == 1


def test_the_least_recently_used_entries_make_room(cache):
    keys = [f"{disk_cache._BINS * i:064x}" for i in range(5)]
    for age, key in enumerate(keys[:3]):
        disk_cache.write(key, bytes(300_000))
        os.utime(next(cache.rglob(key)), (age, age))
    assert disk_cache.read(keys[0])
    disk_cache.write(keys[3], bytes(300_000))
    disk_cache.write(keys[4], bytes(disk_cache._BIN_BYTES))  # which could never fit
    assert {path.name for path in entries(cache)} == {keys[0], keys[2], keys[3]}


def test_writers_that_race_never_show_a_partial_entry(cache):
    def write_and_read(_):
        disk_cache.write(KEY, bytes(50_000))
        return disk_cache.read(KEY)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(40))) == {bytes(50_000)}
    assert len(entries(cache)) == 1


@pytest.mark.parametrize(
    ("call", "symbol"),
    [
        ("@absent()", "absent"),
        # Here LLVM itself brings in a function, which no C library has.
        ("@llvm.memset.element.unordered.atomic(ptr align 1 %p, i8 0, i64 %n, i32 1)", "__llvm_"),
    ],
)
def test_a_missing_symbol_is_an_error(call, symbol, capfd):
    absent = "declare void @absent()"
    source = f"{absent} define void @f(ptr %p, i64 %n) {{ call void {call} ret void }}"
    for _ in range(2):
        with pytest.raises(DeviceError, match="C function that this platform lacks"):
            jit.load(source, "f")
        assert symbol in capfd.readouterr().err
    assert jit.load("define void @f() { ret void }", "f")[0]


def join_workers():
    for worker in codegen._workers:
        worker.join()


def test_several_threads_compile_at_once(monkeypatch):
    monkeypatch.setattr(codegen, "allowed_cores", lambda: 4)
    answers = [next(_answers) for _ in range(60)]
    addresses = [jit.define(f"define i64 @f() {{ ret i64 {x} }}", "f")[0] for x in answers]
    for address in addresses:
        address.request()
    assert [ctypes.CFUNCTYPE(ctypes.c_int64)(int(x))() for x in addresses] == answers
    join_workers()
    assert sys.getswitchinterval() == pytest.approx(0.005)


def test_the_worker_leaves_errors_to_the_caller_and_python_as_it_was(monkeypatch):
    monkeypatch.setattr(codegen, "allowed_cores", lambda: 2)
    (address,) = jit.define("no such instruction", "f")
    address.request()
    join_workers()
    assert sys.getswitchinterval() == pytest.approx(0.005)
    with pytest.raises(RuntimeError, match="parsing"):
        int(address)


@pytest.mark.parametrize("neighbour", ["ret void", "call void @absent() ret void", "no such thing"])
def test_modules_share_a_file_but_not_their_faults(neighbour, monkeypatch):
    monkeypatch.setattr(codegen, "allowed_cores", lambda: 1)
    answers = [next(_answers), next(_answers)]
    sources = [f"define i64 @f() {{ ret i64 {answer} }}" for answer in answers]
    sources.insert(1, f"declare void @absent() define void @f() {{ {neighbour} }}")
    addresses = [jit.define(source, "f")[0] for source in sources]
    join_workers()
    for address in addresses:
        address.request()
    linked = jit._link.cache_info().currsize
    assert [ctypes.CFUNCTYPE(ctypes.c_int64)(int(x))() for x in addresses[::2]] == answers
    assert jit._link.cache_info().currsize - linked == (1 if neighbour == "ret void" else 2)


def test_a_loop_that_becomes_one_kernel_compiles_none_for_its_body(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")
    monkeypatch.setattr(jit, "_modules", {})
    nest_kernel.nest_kernel.cache_clear()

    def step(state, x):
        return mx.np.tanh(state @ state * 0.125 + x), None

    final, _ = mx.jit(lambda xs: mx.scan(step, mx.np.zeros((2, 2)), xs))(mx.np.ones((64, 2, 2)))
    value = final[0, 0].item()
    assert value == pytest.approx(math.tanh(value * value / 4 + 1))
    states = [module._state for module in jit._modules.values()]
    assert any(isinstance(x, codegen.Source) and "nest" in x.symbols for x in states)
