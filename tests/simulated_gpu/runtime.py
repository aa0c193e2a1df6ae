"""The CUDA runtime and driver. Work runs at once, unless its stream is being captured.

CuPy's compiled modules take these functions from a table when they are imported, so changing the
table first puts the simulation underneath all of CuPy.
"""

import collections
import contextlib
import ctypes
import inspect
import itertools
import mmap
import re
import sys
import threading
import types

from cupy_backends.cuda.api import driver, runtime

from tests.simulated_gpu import compiler

DEVICES, DEVICE_BYTES = 2, 8 << 30
CAPTURE_UNSUPPORTED = 900

counts = collections.Counter()
"""Of "waits" for the device, "launches" of graphlab's kernels, "graphs" launched, and the like."""
settings = types.SimpleNamespace(runs_kernels=True, captures=True)

_memory = mmap.mmap(-1, DEVICES * DEVICE_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)
_start = ctypes.addressof(ctypes.c_char.from_buffer(_memory))  # 0x4000 is MAP_NORESERVE
_used = [0] * DEVICES
_thread = threading.local()
_objects, _numbers = {}, itertools.count(16)
_capturing = {}
_faults, _kept, _new_sources = [], [], []
_compile_with_nvrtc = []
_running = threading.Lock()


def device_range():
    start = _start + Runtime.getDevice() * DEVICE_BYTES
    return start, start + _used[Runtime.getDevice()]


def is_on_device(address, size=1):
    start, end = device_range()
    return start <= address and address + size <= end


def submit(stream, work):
    """Do the work, or add it to the graph that the stream is capturing."""
    if stream in _capturing:
        _capturing[stream].append(work)
        return
    assert threading.get_ident() not in map(_objects.get, _capturing), "work escapes a capture"
    work()


def order(earlier, later):
    """One stream waits for another. Work runs at once, so only tests have a use for this."""


def raise_faults():
    """Raise what has gone wrong in a call from CuPy's compiled code, which cannot be told."""
    faults, _faults[:] = list(_faults), []
    if faults:
        raise faults[0]


def compile_new_kernels(skip=None):
    """Give NVRTC what graphlab has loaded since the last call. Without NVRTC, call `skip`."""
    from cupy.cuda import nvrtc

    sources, _new_sources[:] = dict.fromkeys(_new_sources), []
    try:
        nvrtc.getVersion()
    except (RuntimeError, ImportError):
        return skip and skip("needs NVRTC")
    # As one program, since NVRTC takes longer to start than to compile a kernel.
    texts = [text.replace('extern "C" ', "") for text in sources]
    program = "".join(f"namespace in{n} {{\n{text}}}\n" for n, text in enumerate(texts))
    for architecture in ("80", "90") if texts else ():
        assert _compile_with_nvrtc[0](program, architecture).count(b".text.") >= len(texts)
    return None


@contextlib.contextmanager
def changed(**values):
    before = dict(vars(settings))
    vars(settings).update(values)
    try:
        yield
    finally:
        vars(settings).update(before)


def _handle(thing):
    _objects[number := next(_numbers)] = thing
    return number


def _wait(*_):
    counts["waits"] += 1
    submit(0, raise_faults)


class Runtime:
    def getDeviceCount():
        return DEVICES

    def getDevice():
        return getattr(_thread, "device", 0)

    def setDevice(device):
        _thread.device = device

    def deviceGetAttribute(attribute, device):
        major, minor = 75, 76  # of the compute capability
        return {major: 9, minor: 0, runtime.cudaDevAttrWarpSize: 32}.get(attribute, 1024)

    def getDeviceProperties(device):
        return {"name": b"simulation", "warpSize": 32}

    def runtimeGetVersion():
        return 12090

    def malloc(size):
        device = Runtime.getDevice()
        assert _used[device] + size <= DEVICE_BYTES, "the simulated device is full"
        address, _used[device] = device_range()[1], _used[device] + size + -size % 512
        ctypes.memset(address, 0xFF, size)  # NaN
        return address

    def hostAlloc(size, flags):
        _kept.append(ctypes.create_string_buffer(size))
        return ctypes.addressof(_kept[-1])

    def memcpy(target, source, size, kind):
        Runtime.memcpyAsync(target, source, size, kind, 0)
        _wait()

    def memcpyAsync(target, source, size, kind, stream):
        submit(stream, lambda: ctypes.memmove(target, source, size))

    def memcpyPeer(target, target_device, source, source_device, size):
        ctypes.memmove(target, source, size)

    def memcpyPeerAsync(target, target_device, source, source_device, size, stream):
        ctypes.memmove(target, source, size)

    def memset(address, value, size):
        Runtime.memsetAsync(address, value, size, 0)

    def memsetAsync(address, value, size, stream):
        submit(stream, lambda: ctypes.memset(address, value, size))

    def streamSynchronize(stream):
        _wait()

    def deviceSynchronize():
        _wait()

    def streamCreateWithFlags(flags):
        return _handle(None)

    def streamCreateWithPriority(flags, priority):
        return _handle(None)

    def eventCreateWithFlags(flags):
        return _handle(None)

    def eventRecord(event, stream):
        _objects[event] = stream

    def eventDestroy(event):
        del _objects[event]

    def streamWaitEvent(stream, event):
        order(_objects[event], stream)

    def streamBeginCapture(stream, mode):
        assert stream, "the default stream cannot be captured"
        _capturing[stream], _objects[stream] = [], threading.get_ident()

    def streamEndCapture(stream):
        work = _capturing.pop(stream)
        if not settings.captures:
            raise runtime.CUDARuntimeError(CAPTURE_UNSUPPORTED)
        return _handle(work)

    def graphInstantiate(graph):
        return _handle((Runtime.getDevice(), _objects[graph]))

    def graphLaunch(instance, stream):
        device, steps = _objects[instance]
        assert device == Runtime.getDevice() and stream not in _capturing
        counts["graphs"] += 1
        for work in steps:
            submit(stream, work)

    def graphDestroy(graph):
        del _objects[graph]

    def graphExecDestroy(instance):
        del _objects[instance]


class Driver:
    def moduleLoadData(image):
        return _handle(image)

    def moduleGetFunction(module, name):
        origin, source = _objects[module].decode().split("\n", 1)
        if origin == "graphlab":
            _new_sources.append(source)
        return _handle(compiler.Function(source, name, is_generated=origin == "graphlab"))

    def funcGetAttribute(attribute, function):
        return 1024

    def launchKernel(handle, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra):
        function, sizes = _objects[handle], (ctypes.c_uint * 6)(gx, gy, gz, bx, by, bz)
        assert min(sizes) > 0 and gx < 2**31 and max(gy, gz) < 2**16 and bx * by * bz <= 1024
        counts["launches" if function.is_generated else "cupy launches"] += 1
        if function.is_generated:  # a graph keeps a copy of the arguments
            assert 8 * function.words <= 4096 and bx <= 256
            address = ctypes.c_void_p.from_address(arguments).value
            words = ctypes.create_string_buffer(ctypes.string_at(address, 8 * function.words))
            arguments = ctypes.pointer(ctypes.pointer(words))

        def run():
            counts["kernels"] += 1
            with _running:
                order = function.has_barriers, counts["kernels"] % 2
                run_grid = compiler.grid_runner()
                fault = run_grid(function.address, arguments, sizes, *order, *device_range())
            assert not fault, f"a kernel used the illegal address {fault:#x}"

        if settings.runs_kernels:
            submit(stream, run)


def install():
    for module, fake in ((runtime, Runtime), (driver, Driver)):
        for name in module.__pyx_capi__:
            _replace(module, name, getattr(fake, name, None))

    import cupy

    from graphlab.executor.cuda import device

    def compile_for_cupy(source, *_, **__):
        module = cupy.cuda.Module()
        module.load(f"cupy\n{source}".encode())
        return module

    cupy.cuda.compiler._compile_module_with_cache = compile_for_cupy
    # These are compiled into CuPy, and would go to the real runtime.
    cupy._core.set_routine_accelerators([])
    cupy._core.set_reduction_accelerators([])
    _compile_with_nvrtc.append(device.compile_source)
    device.compile_source = lambda source, architecture: f"graphlab\n{source}".encode()


def _replace(module, name, function):
    """For Python and for compiled callers. What has no function does nothing, and gives 0."""
    api, capsule = ctypes.pythonapi, module.__pyx_capi__[name]
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    signature = get_name(capsule)
    declared = re.fullmatch(r"(PyObject \*|int|intptr_t) ?\((.*)\)", signature.decode())
    if not declared or name == "check_status":
        return
    types_ = {"PyObject *": ctypes.py_object, "int": ctypes.c_int, "unsigned int": ctypes.c_uint}
    count = len(inspect.signature(function).parameters) if function else 0
    taken = [types_.get(text, ctypes.c_int64) for text in declared[2].split(", ")[:count]]
    result, nothing = types_.get(declared[1], ctypes.c_int64), None if "*" in declared[1] else 0

    is_finalizing = sys.is_finalizing

    def from_compiled_code(*arguments):
        try:
            return function(*arguments) if function and not is_finalizing() else nothing
        except Exception as error:
            _faults.append(error)
            return nothing

    callback = ctypes.PYFUNCTYPE(result, *taken)(from_compiled_code)
    api.Py_IncRef(ctypes.py_object((callback, signature)))  # CuPy calls it even as Python exits
    parts = (ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    new_capsule = ctypes.PYFUNCTYPE(*parts)(("PyCapsule_New", api))
    module.__pyx_capi__[name] = new_capsule(callback, signature, None)
    if real := getattr(module, name, None):
        replacement = lambda *arguments: function(*arguments) if function else nothing  # noqa: E731
        replacement.__wrapped__ = real
        setattr(module, name, replacement)
