import struct

import pytest

from tests.kernels.lowlevel import compiled, differences, read
from tests.support.command import run, tool
from triage.containers.blob import Bytes
from triage.containers.formats.fatbin import FATBIN, LZ4, ZSTD
from triage.containers.member import Member
from triage.model.errors import Unreadable

MODES = {"none": 0, "speed": LZ4, "size": ZSTD}
FLAGS_AT, SIZE_AT = 16 + 40, 16 + 56


@pytest.fixture(scope="module")
def fatbins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fatbins")
    images = []
    for toolchain, kind, version in (("sm_80", "elf", 80), ("sm_120", "elf", 120), ("ptx", "ptx", 75)):
        (folder / toolchain).write_bytes(compiled(toolchain))
        images.append(f"--image3=kind={kind},sm={version},file={toolchain}")
    for mode in MODES:
        options = [f"--create={mode}", "-64", "--compress-all", f"--compress-mode={mode}"]
        run(tool("fatbinary"), *options, *images, cwd=folder)
    return {mode: (folder / mode).read_bytes() for mode in MODES}


def entries(data):
    return [(entry.target, entry.blob.read()) for entry in FATBIN.members(Member("x", Bytes(data)))]


@pytest.mark.parametrize("mode", MODES)
def test_every_entry_comes_out_as_it_went_in(fatbins, mode):
    assert struct.unpack_from("<Q", fatbins[mode], FLAGS_AT)[0] & (LZ4 | ZSTD) == MODES[mode]
    found = dict(entries(fatbins[mode]))
    assert sorted(found) == ["sm_120", "sm_75", "sm_80"]
    assert found["sm_80"].rstrip(b"\0") == compiled("sm_80").rstrip(b"\0")
    # fatbinary drops comments and indentation.
    assert differences(compiled("ptx"), found["sm_75"]) == {}


def test_fatbins_in_a_row_are_all_read(fatbins):
    assert len(entries(fatbins["speed"] + bytes(5000) + fatbins["size"] + fatbins["none"] + bytes(8))) == 9


@pytest.mark.parametrize("mode", MODES)
def test_a_cut_fatbin_is_unreadable(fatbins, mode):
    for cut in (4, 15, 16, 79, 80, len(fatbins[mode]) // 2, len(fatbins[mode]) - 1):
        with pytest.raises(Unreadable, match="truncated"):
            entries(fatbins[mode][:cut])


@pytest.mark.parametrize("mode", ["speed", "size"])
@pytest.mark.parametrize("size", [100, 200 << 20, 1 << 60])
def test_a_wrong_unpacked_size_is_unreadable(fatbins, mode, size):
    data = bytearray(fatbins[mode])
    struct.pack_into("<Q", data, SIZE_AT, size)
    with pytest.raises(Unreadable):
        entries(bytes(data))


@pytest.mark.parametrize(
    ("flags", "stages"),
    [
        ("-arch=sm_80", {"ptx", "sass"}),
        ("-gencode arch=compute_90a,code=sm_90a -rdc=true", {"sass"}),
        ("-gencode arch=compute_80,code=lto_80 -rdc=true", set()),
    ],
)
def test_an_object_of_nvcc_is_read_or_is_a_gap(flags, stages, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void one(int* x) { *x = 1; }")
    run(tool("nvcc"), *flags.split(), "-c", "k.cu", cwd=tmp_path)
    snapshot = read((tmp_path / "k.o").read_bytes(), name="k.o")
    assert {stage.name for unit in snapshot.kernels for stage in unit.stages} == stages
    assert ["LTO" in code.format for code in snapshot.unread] == ([] if stages else [True])
    assert not snapshot.gaps
