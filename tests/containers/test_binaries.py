"""Bundles in every place that the compiler and linker put them."""

import struct
import zlib

import msgspec
import pytest
import zstandard

from tests.support.command import run, tool
from tests.support.gpu_code import BARE, SCALE, SHIFT, compile_hip, diff, says_no_changes, statuses
from triage.jobs.paths import read_side

TARGETS = ("gfx90a", "gfx1100")
EVERY = sorted((name, target) for name in ("scale(float*)", "shift(int*)") for target in TARGETS)


def listed(path):
    snapshot = read_side(path)
    assert snapshot.gaps == []
    return sorted((kernel.name, kernel.target) for kernel in snapshot.kernels)


def gap_of(path):
    (gap,) = read_side(path).gaps
    assert gap.hides == "kernels"
    return gap.message


@pytest.mark.parametrize(
    ("clang", "flags"),
    [(15, ()), (19, ("--offload-compress",)), (22, ()), (22, ("--offload-compress",))],
    ids=["clang 15", "compressed v2", "clang 22", "compressed v3"],
)
def test_every_bundle_and_target_in_objects_archives_libraries_and_executables(clang, flags, tmp_path):
    objects = [
        compile_hip(
            tmp_path / f"a rather long name for {name}.o", source, *flags, targets=TARGETS, clang=clang
        )
        for name, source in (("scale", SCALE), ("shift", SHIFT + "int main() {}"))
    ]
    run(tool("ar"), "rcs", tmp_path / "lib.a", *objects)
    run(tool("llvm-ar-22"), "--format=bsd", "rcs", tmp_path / "bsd.a", *objects)
    run(tool("g++"), "-shared", *objects, "-o", tmp_path / "lib.so")
    run(tool("g++"), *objects, "-Wl,--unresolved-symbols=ignore-all", "-s", "-o", tmp_path / "app")
    assert sorted(listed(objects[0]) + listed(objects[1])) == EVERY
    for name in ("lib.a", "bsd.a", "lib.so", "app"):
        assert listed(tmp_path / name) == EVERY
    assert read_side(tmp_path / "lib.a").kernels[0].origin == "lib.a!a rather long name for scale.o"
    assert says_no_changes(diff(tmp_path / "lib.a", tmp_path / "lib.so"))


def test_a_windows_object_library(tmp_path):
    flags = ("--target=x86_64-pc-windows-msvc", "-fno-PIC")
    host = compile_hip(tmp_path / "k.obj", SCALE + SHIFT, *flags, targets=TARGETS)
    run(tool("lld-link-22"), "/dll", "/noentry", "/force:unresolved", host, f"/out:{tmp_path}/k.dll")
    assert listed(tmp_path / "k.dll") == listed(host) == EVERY


@pytest.mark.parametrize("driver", ["--no-offload-new-driver", "--offload-new-driver"])
def test_rdc_objects_hold_bitcode(driver, tmp_path):
    texts = {"a": SCALE + SHIFT, "b": SCALE + SHIFT.replace("77", "78")}
    files = [
        compile_hip(tmp_path / name / "k.o", text, "-fgpu-rdc", driver, targets=TARGETS)
        for name, text in texts.items()
    ]
    assert listed(files[0]) == EVERY
    assert statuses(diff(*files)) == {"scale": "unchanged", "shift": "changed"}


def test_a_bundle_of_text(tmp_path):
    flags = ("--cuda-device-only", "-S", "-emit-llvm", "--gpu-bundle-output")
    assert listed(compile_hip(tmp_path / "k.ll", SCALE + SHIFT, *flags, targets=TARGETS)) == EVERY


@pytest.mark.parametrize(("method", "compress"), [(0, zlib.compress), (1, zstandard.compress)])
def test_version_1_compressed_bundles_have_no_total_size(method, compress, tmp_path):
    library = b""
    for source in (SCALE, SHIFT):
        bundle = compile_hip(tmp_path / "k.hipfb", source, "--cuda-device-only", targets=TARGETS).read_bytes()
        library += b"CCOB" + struct.pack("<HHI8x", 1, method, len(bundle)) + compress(bundle) + bytes(100)
    (tmp_path / "v1").write_bytes(library)
    assert listed(tmp_path / "v1") == EVERY


def test_code_in_an_unknown_format_is_a_gap(tmp_path):
    bundle = compile_hip(tmp_path / "k.hipfb", SCALE, "--cuda-device-only")
    bundle.write_bytes(bundle.read_bytes().replace(b"\x7fELF", b"what"))
    assert "GPU code for gfx90a" in gap_of(bundle)


def test_an_archive_cut_between_members_is_a_gap(tmp_path):
    objects = [compile_hip(tmp_path / f"{n}.o", source) for n, source in enumerate((SCALE, SHIFT))]
    run(tool("ar"), "rcs", tmp_path / "lib.a", *objects)
    data = (tmp_path / "lib.a").read_bytes()
    (tmp_path / "lib.a").write_bytes(data[: data.index(b"1.o/")])
    assert "truncated" in gap_of(tmp_path / "lib.a")


def kpack(code_objects, scheme):
    """As ROCm's packer lays it out."""
    contents = {"format_version": 1, "compression_scheme": scheme, "toc": {}}
    for ordinal, (name, data) in enumerate(code_objects.items()):
        contents["toc"][name] = {"gfx90a": {"type": "hsaco", "ordinal": ordinal, "original_size": len(data)}}
    if scheme == "none":
        body = b"".join(code_objects.values())
        contents["blobs"] = [
            {"offset": 64 + body.index(data), "size": len(data)} for data in code_objects.values()
        ]
    else:
        frames = [zstandard.compress(data) for data in code_objects.values()]
        body = struct.pack("<I", len(frames)) + b"".join(struct.pack("<I", len(f)) + f for f in frames)
        contents |= {"zstd_offset": 64, "zstd_size": len(body)}
    header = struct.pack("<4sIQ", b"KPAK", 1, 64 + len(body)).ljust(64, b"\0")
    return header + body + msgspec.msgpack.encode(contents)


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_a_split_library_needs_its_kpack(scheme, tmp_path):
    install = tmp_path / "rocm"
    (install / ".kpack").mkdir(parents=True)
    marker = {"kernel_name": "lib/libk.so", "kpack_search_paths": ["../.kpack/k_@GFXARCH@.kpack"]}
    (tmp_path / "marker").write_bytes(msgspec.msgpack.encode(marker))
    run(tool("gcc"), "-shared", "-x", "c", "-", "-o", install / "libk.so", input="int f;")
    run(tool("objcopy"), "--add-section", f".rocm_kpack_ref={tmp_path}/marker", install / "libk.so")
    assert "kpack that is missing (../.kpack/k_@GFXARCH@.kpack)" in gap_of(install)

    objects = {
        f"lib/libk.so#{n}": compile_hip(tmp_path / "k.hsaco", source, *BARE).read_bytes()
        for n, source in enumerate((SCALE, SHIFT))
    }
    pack = install / ".kpack/k_gfx90a.kpack"
    pack.write_bytes(kpack(objects, scheme))
    assert listed(install) == [("scale(float*)", "gfx90a"), ("shift(int*)", "gfx90a")]
    pack.write_bytes(pack.read_bytes()[:-5])
    assert "truncated" in gap_of(pack)
