import gzip
import importlib.util
import io
import lzma
import os
import resource
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from tests.support.command import triage, triage_json
from tests.support.gpu_code import SCALE, SHIFT, compile_hip, diff, says_no_changes, statuses
from triage.containers import unpacking
from triage.containers.formats import parallel_unzip
from triage.jobs.paths import read_side


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    sources = {"scale": SCALE, "triple": SCALE.replace("1.75", "3.25"), "shift": SHIFT}
    return {name: compile_hip(folder / f"{name}.o", source).read_bytes() for name, source in sources.items()}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


PACKERS = {
    "whl": zipped,
    "tar": tarred,
    "tar.gz": lambda members: gzip.compress(tarred(members)),
    "tar.zst": lambda members: zstandard.compress(tarred(members)),
    "tar.xz": lambda members: lzma.compress(tarred(members)),
    "zip": lambda members: zipped({"inner.tar.gz": gzip.compress(tarred(members))}),
}


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("in_memory", [128 << 20, 100], ids=["in memory", "spooled"])
def test_two_releases(suffix, in_memory, objects, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "IN_MEMORY_BYTES", in_memory)
    rest = {"lib/b.o": objects["shift"], "README": b"hello", "__init__.py": b""}
    old = written(tmp_path / f"1.{suffix}", PACKERS[suffix]({"lib/a.o": objects["scale"], **rest}))
    new = written(tmp_path / f"2.{suffix}", PACKERS[suffix]({"lib/a.o": objects["triple"], **rest}))
    assert statuses(diff(old, new)) == {"scale": "changed", "shift": "unchanged"}


def test_libraries_unpacked_ahead_give_the_same_kernels_and_gaps(objects, tmp_path, monkeypatch):
    members = {f"{n:02}.so": objects[name] for n, name in enumerate(list(objects) * 7)}
    data = bytearray(zipped(members | {"05.txt": b"hello" * 1000}))
    data[data.index(b"04.so") - 100] ^= 1  # near the end of 03.so
    wheel = written(tmp_path / "a.whl", data)

    def read():
        side = read_side(wheel)
        return [(k.origin, k.symbol, k.stages[0].fingerprint()) for k in side.kernels], side.gaps

    one_by_one = read()
    assert (len(one_by_one[0]), len(one_by_one[1])) == (20, 1)
    spooled = []
    spool = unpacking.Unpacked.spool
    monkeypatch.setattr(unpacking.Unpacked, "spool", lambda blob: spooled.append(spool(blob)))
    monkeypatch.setattr(parallel_unzip, "LARGE_BYTES", 1000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    assert read() == one_by_one
    assert len(spooled) == 20
    spooled.clear()
    monkeypatch.setattr(resource, "getrlimit", lambda _: (4 * (len(unpacking.Spool.open) + 3),) * 2)
    assert read() == one_by_one
    assert len(spooled) == 3


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_truncated_archive_is_a_gap(suffix, objects, tmp_path):
    data = PACKERS[suffix]({"a.o": objects["scale"], "b.o": objects["shift"]})
    end = len(data.rstrip(b"\0")) if suffix == "tar" else len(data)
    for size in {0, 1, 3, end - 1, *range(256, end, 256)}:
        assert read_side(written(tmp_path / f"cut.{suffix}", data[:size])).gaps, size


def test_a_flipped_bit_in_a_zip_is_a_gap(objects, tmp_path):
    data = bytearray(zipped({"a.o": objects["scale"]}))
    data[len(data) // 2] ^= 1
    assert "damaged" in read_side(written(tmp_path / "a.zip", data)).gaps[0].message


def test_copies_that_swap_places_have_changed(objects, tmp_path):
    old = written(tmp_path / "1.whl", zipped({"a.o": objects["scale"], "b.o": objects["triple"]}))
    new = written(tmp_path / "2.whl", zipped({"a.o": objects["triple"], "b.o": objects["scale"]}))
    assert [row.status for row in diff(old, new).kernels] == ["changed", "changed"]


def test_member_names_never_become_paths(objects, tmp_path):
    names = ["../escaped.o", str(tmp_path / "absolute.o")]
    for packer in (zipped, tarred):
        archive = written(tmp_path / "archive", packer(dict.fromkeys(names, objects["scale"])))
        (tmp_path / "work").mkdir(exist_ok=True)
        assert len(triage_json("kernels", archive, cwd=tmp_path / "work")[1]["kernels"]) == 2
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "work"]


def test_links_are_not_followed_out_of_a_folder(objects, tmp_path):
    folder = tmp_path / "lib"
    folder.mkdir()
    written(folder / "libk.so.1", objects["scale"])
    (folder / "libk.so").symlink_to("libk.so.1")
    (folder / "loop").symlink_to(".")
    (folder / "self").symlink_to("self")
    os.mkfifo(folder / "pipe")
    snapshot = read_side(folder)
    assert (len(snapshot.kernels), snapshot.gaps) == (1, [])
    (folder / "other.o").symlink_to(written(tmp_path / "outside.o", objects["shift"]))
    snapshot = read_side(folder)
    assert len(snapshot.kernels) == 1
    assert "other.o: a link that leaves the folder" in snapshot.gaps[0].message


def test_a_file_name_that_is_not_utf_8(objects, tmp_path):
    written(tmp_path / os.fsdecode(b"caf\xe9.o"), objects["scale"])
    assert triage_json("kernels", tmp_path)[1]["kernels"][0]["origin"] == "caf\\xe9.o"


def test_a_pipe_can_be_a_side(objects, tmp_path):
    read, write = os.pipe()
    os.write(write, objects["scale"])
    os.close(write)
    assert says_no_changes(diff(written(tmp_path / "a.o", objects["scale"]), tmp_path / "a.o"))
    assert triage("diff", tmp_path / "a.o", f"/dev/fd/{read}", pass_fds=[read]).returncode == 0


def zstd_of_zeros(gigabytes):
    block = (128 << 10 << 3 | 1 << 1).to_bytes(3, "little") + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x58" + block * (gigabytes << 13) + b"\x01\0\0"


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else b"core"


def overlapping():
    """Many entries that share one run of compressed bytes."""
    data = zipped({"zeros": bytes(8 << 20)})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    directory = data[start:end] * 2000
    counts = (2000).to_bytes(2, "little") * 2 + len(directory).to_bytes(4, "little")
    return data[:start] + directory + data[end : end + 8] + counts + data[end + 16 :]


def overlapping_names():
    """An ELF file of 50,000 sections that all have one name of a megabyte."""
    names = b"n" * (1 << 20) + b"\0"
    section = struct.pack("<IIQQQQIIQQ", 0, 3, 0, 0, 64, len(names), 0, 0, 1, 0)
    fields = 1, 62, 1, 0, 0, 64 + len(names), 0, 64, 0, 0, 64, 50_000, 1
    return b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", *fields) + names + section * 50_000


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zstd_of_zeros(40), "500 times its size"),
        (
            lambda: zipped({f"{n}.zst": zstandard.compress(bytes(100 << 20)) for n in range(12)}),
            "500 times its size",
        ),
        (overlapping, "500 times its size"),
        (lambda: nested(40), "deeper than the limit of 12"),
        (lambda: b"__CLANG_OFFLOAD_BUNDLE__" + (1 << 60).to_bytes(8, "little"), "limit of 1,000,000 members"),
        (
            lambda: (
                b"CCOB\3\0\1\0" + (40).to_bytes(8, "little") + (1 << 50).to_bytes(8, "little") + bytes(16)
            ),
            "32 GiB",
        ),
        (overlapping_names, "its names add up to more than 8 times"),
    ],
    ids=["ratio", "ratio in all", "shared bytes", "nesting", "count", "size", "names"],
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(make, cause, tmp_path):
    status, inventory = triage_json("kernels", written(tmp_path / "bomb", make()), preexec_fn=capped)
    assert status == 2
    assert cause in inventory["gaps"][0]["message"]


def test_files_that_are_only_named_like_dumps_are_no_gap(objects, tmp_path):
    source = Path(importlib.util.find_spec("torch").origin).with_name("_inductor") / "output_code.py"
    members = {
        "torch/_inductor/output_code.py": source.read_bytes(),
        "._k.ll": b"\0\5\26\7",
        "a.o": objects["scale"],
    }
    assert read_side(written(tmp_path / "torch.whl", zipped(members))).gaps == []
