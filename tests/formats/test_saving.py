"""Every kind of file is replaced whole or not at all."""

import contextlib
import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest

import graphlab as mx
from graphlab.cli import models
from graphlab.formats import atomic

resource = pytest.importorskip("resource")
NET = mx.sym.FullyConnected(mx.sym.var("data", shape=(1, 2)), num_hidden=2, no_bias=True, name="f")


def weights():
    return {"f_weight": mx.nd.ones((2, 2))}


def save_states(path):
    module = mx.mod.Module(NET, label_names=None)
    module.bind([("data", (1, 2))])
    module.init_params()
    module.init_optimizer()
    module.save_optimizer_states(path)


def save_profile(path):
    mx.profiler.set_config(filename=path)
    try:
        mx.profiler.dump()
    finally:
        mx.profiler.set_config(filename="profile.json")


def save_output(path):
    models.run(NET, weights() | {"data": mx.nd.ones((1, 2))}, {}, path)


SAVES = {
    "net.json": NET.save,
    **{
        f"a.{s}": lambda path: mx.nd.save(path, weights()) for s in ("params", "npz", "safetensors")
    },
    "a.npy": save_output,
    "a.states": save_states,
    "a.onnx": lambda path: mx.onnx.export_model(NET, weights(), [(1, 2)], onnx_file_path=path),
    "a.mmd": lambda path: mx.viz.export(NET, path),
    "a.gv": lambda path: mx.viz.plot_network(NET).save(path),
    "profile.json": save_profile,
}


@pytest.fixture(params=["nameless", "named"], autouse=True)
def draft(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return request.param


@contextlib.contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", SAVES)
def test_a_full_disk_keeps_the_old_file(name, tmp_path):
    SAVES[name](tmp_path / name)
    (tmp_path / name).write_text("old")
    with pytest.raises(OSError, match=f"too large.*{name}"), full_disk():
        SAVES[name](tmp_path / name)
    assert contents(tmp_path) == {name: b"old"}


def test_a_kill_keeps_the_old_file(tmp_path, draft):
    if draft == "named" or not (probe := atomic._open_nameless(tmp_path)):
        pytest.skip("a draft with a name outlives a kill")
    probe.close()
    (tmp_path / "a").write_text("old")
    program = (
        "import os, sys; from graphlab.formats.atomic import replacing\n"
        "with replacing(sys.argv[1]) as file: file.write(bytes(10**5)); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "a"])
    assert (done.returncode, contents(tmp_path)) == (-signal.SIGKILL, {"a": b"old"})


def test_an_interrupt_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic.replacing(tmp_path / "a"):
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": b"old"}


def test_links_and_permissions_stay(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    link.symlink_to(target)
    atomic.write_atomically(link, b"old")
    target.chmod(0o600)
    with atomic.replacing(link) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        mx.nd.save(tmp_path / "pipe", weights())
        assert np.all(mx.nd.load_frombuffer(reader.read())["f_weight"].asnumpy() == 1)


@pytest.mark.parametrize("place", ["missing/a", "file/a", "folder", "circle"])
def test_a_bad_path_is_named(place, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "circle").symlink_to("circle")
    with pytest.raises(OSError) as caught:
        NET.save(tmp_path / place)
    assert caught.value.filename == str(tmp_path / place)
    assert len(list(tmp_path.rglob("*"))) == 3


@pytest.mark.parametrize("locked", [".", "a"])
def test_what_is_read_only_stays(locked, tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / locked).chmod(0o555)
    if os.access(tmp_path / locked, os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(PermissionError) as caught:
        NET.save(tmp_path / "a")
    assert (caught.value.filename, contents(tmp_path)) == (str(tmp_path / "a"), {"a": b"old"})
