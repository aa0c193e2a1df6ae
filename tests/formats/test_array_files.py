import contextlib
import json
import struct

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphlab as mx
from tests.graphs import nd

VALUES = np.arange(6, dtype="<f4").reshape(2, 3)
ON_GPU_AS_FLOAT32 = struct.pack("<3i", 2, 1, 0)
RECORDS = {
    "legacy": struct.pack("<3I", 2, 2, 3),
    "v1": struct.pack("<Ii2q", 0xF993FAC8, 2, 2, 3),
    "v2": struct.pack("<Iii2q", 0xF993FAC9, 0, 2, 2, 3),
    "v3": struct.pack("<Iii2q", 0xF993FACA, 0, 2, 2, 3),
}


def file_of(record, count=1):
    return struct.pack("<3Q", 0x112, 0, count) + record + struct.pack("<2Q", 1, 2) + "é".encode()


GOOD = file_of(RECORDS["v2"] + ON_GPU_AS_FLOAT32 + VALUES.tobytes())


@pytest.mark.parametrize("version", RECORDS)
def test_every_version_is_read(version):
    loaded = mx.nd.load_frombuffer(file_of(RECORDS[version] + ON_GPU_AS_FLOAT32 + VALUES.tobytes()))
    assert_array_equal(loaded["é"].asnumpy(), VALUES, strict=True)


def test_bfloat16_becomes_float32():
    record = struct.pack("<2I3i2H", 1, 2, 1, 0, 12, 0x3FC0, 0xC000)
    assert mx.nd.load_frombuffer(file_of(record))["é"].asnumpy().tolist() == [1.5, -2]


def test_what_is_written_is_version_2(tmp_path):
    mx.nd.save(tmp_path / "a.params", {"é": nd(VALUES)})
    expected = GOOD.replace(ON_GPU_AS_FLOAT32, struct.pack("<3i", 1, 0, 0))
    assert (tmp_path / "a.params").read_bytes() == expected


@pytest.mark.parametrize("suffix", ["params", "npz", "safetensors"])
def test_arrays_come_back_whole_and_writable(suffix, tmp_path):
    arrays = {"file": VALUES.T, "a:b/c": np.array(True), "empty": np.zeros((0, 2), np.int64)}
    path = tmp_path / f"a.{suffix}"
    mx.nd.save(path, {name: mx.np.array(array) for name, array in arrays.items()})
    loaded = mx.nd.load(path)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_array_equal(loaded[name].asnumpy(), array, strict=True)
    loaded["file"][:] = 1
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(mx.MXNetError, match=rf"a\.{suffix}"):
        mx.nd.load(path)


@pytest.mark.parametrize("suffix", ["params", "npz"])
def test_one_array_comes_back_as_a_list(suffix, tmp_path):
    mx.nd.save(tmp_path / f"a.{suffix}", nd(VALUES))
    assert_array_equal(mx.nd.load(tmp_path / f"a.{suffix}"), [VALUES])


def test_a_pickle_in_an_archive_is_not_run(tmp_path):
    np.savez(tmp_path / "a.npz", np.array([print], object))
    with pytest.raises(mx.MXNetError, match="allow_pickle"):
        mx.nd.load(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"{}" * 20, "not a file of MXNet arrays"),
        (file_of(b"", count=2**60), "truncated or corrupt"),
        (file_of(struct.pack("<3I3i", 2, 2**28, 2**28, 1, 0, 0)), "truncated or corrupt"),
        (file_of(struct.pack("<Ii2q3i", 0xF993FAC8, 2, -2, -3, 1, 0, 0)), "impossible shape"),
        (file_of(struct.pack("<I", 10**6)), "rank"),
        (file_of(struct.pack("<Ii", 0xF993FAC9, 2)), "sparse"),
        (file_of(RECORDS["v2"] + struct.pack("<3i", 1, 0, 77)), "dtype flag 77"),
    ],
)
def test_bad_files_are_refused(data, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.nd.load_frombuffer(data)


@settings(max_examples=300)
@given(st.integers(0, len(GOOD) - 1), st.integers(0, 255))
def test_damage_gives_an_array_or_a_clear_error(position, byte):
    with pytest.raises(mx.MXNetError, match="truncated"):
        mx.nd.load_frombuffer(GOOD[:position])
    with contextlib.suppress(mx.MXNetError):
        mx.nd.load_frombuffer(GOOD[:position] + bytes([byte]) + GOOD[position + 1 :])


def test_a_checkpoint_comes_back(tmp_path):
    net = mx.sym.exp(mx.sym.var("w:0", shape=("N", 3)))
    mx.model.save_checkpoint(tmp_path / "net", 7, net, {"w:0": nd(VALUES)}, {})
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "net-0007.params",
        "net-symbol.json",
    ]
    loaded, args, aux = mx.model.load_checkpoint(tmp_path / "net", 7)
    assert (loaded.tojson(), list(args), aux) == (net.tojson(), ["w:0"], {})


ODD_NAMES = ["a", "a.npy", "arr_0", "arr_1", "", "/", "a/", "../a", "a\\b", "__metadata__", "a\0b"]
DTYPES = [np.dtype(code) for code in "?bBhHiIlLefdFD"]


@pytest.mark.parametrize("suffix", ["params", "npz", "safetensors"])
@example(kinds={"a": np.dtype("f"), "a.npy": np.dtype("d")}, shape=(2,))
@example(kinds={"arr_0": np.dtype("f")}, shape=())
@example(kinds={"__metadata__": np.dtype("f")}, shape=(2,))
@given(
    kinds=st.dictionaries(
        st.sampled_from([*ODD_NAMES, "\ud800", "é" * 40_000]) | st.text(max_size=3),
        st.sampled_from(DTYPES),
        min_size=1,
        max_size=3,
    ),
    shape=st.sampled_from([(), (2,), (0, 2), (1, 2, 1)]),
)
def test_a_dict_comes_back_whole_or_is_refused(suffix, tmp_path_factory, kinds, shape):
    path = tmp_path_factory.mktemp("saved") / f"a.{suffix}"
    arrays = {name: np.full(shape, i + 1, kinds[name]) for i, name in enumerate(kinds)}
    try:
        mx.nd.save(path, {name: mx.np.array(array) for name, array in arrays.items()})
    except mx.errors.ArgumentError:
        assert not path.exists()
        return
    loaded = mx.nd.load(path)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_array_equal(loaded[name].asnumpy(), array, strict=True)


def test_a_buffer_with_one_name_twice_is_refused(tmp_path):
    mx.nd.save(tmp_path / "a.params", {"one": nd(VALUES), "two": nd(VALUES)})
    with pytest.raises(mx.MXNetError, match="same name"):
        mx.nd.load_frombuffer((tmp_path / "a.params").read_bytes().replace(b"two", b"one"))


def safetensors_file(path, dtype, shape, data):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + data)
    return path


def test_safetensors_that_numpy_cannot_hold(tmp_path):
    path, data = tmp_path / "w.safetensors", struct.pack("<2H", 0x3FC0, 0xC000)
    loaded = mx.nd.load(safetensors_file(path, "BF16", [1, 2], data))
    assert_array_equal(loaded["w"].asnumpy(), np.float32([[1.5, -2]]), strict=True)
    with pytest.raises(mx.MXNetError, match="'w' has the dtype F8_E5M2"):
        mx.nd.load(safetensors_file(path, "F8_E5M2", [4], data))
    with pytest.raises(mx.MXNetError, match="'w' has the impossible shape"):
        mx.nd.load(safetensors_file(path, "F32", [0, 2**62], b""))


def test_a_refused_checkpoint_changes_no_file(tmp_path):
    with pytest.raises(mx.MXNetError, match="not valid Unicode"):
        mx.model.save_checkpoint(tmp_path / "net", 1, mx.sym.var("\ud800"), {"w": nd(VALUES)}, {})
    module = mx.mod.Module(mx.sym.exp(mx.sym.var("data")))
    module.bind([("data", (1, 2))])
    module.init_params()
    with pytest.raises(mx.MXNetError, match="no optimizer"):
        module.save_checkpoint(tmp_path / "net", 1, save_optimizer_states=True)
    assert not list(tmp_path.iterdir())
