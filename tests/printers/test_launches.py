"""`triage catch launch` and `triage where`, in the real debuggers and on the command line."""

import re

import pytest

from tests.printers.debuggers import DEBUGGERS, session
from tests.printers.programs import DATA
from tests.support.command import run, tool, triage, triage_json
from triage_printers.commands.launches.arguments import parameter_types
from triage_printers.device_code.uris import parse_uri

SAXPY = "void saxpy<4>(float, float const*, Shape, unsigned long, bool, _Float16, float*)"
SAXPY_LAUNCH = f"""triage: hipLaunchKernel launches {SAXPY}
  grid (4, 2, 3), block (64, 1, 5), LDS 512 bytes dynamic + 256 static, stream 0x0
  [0] float = 2.5
  [1] float const* = 0x1000
  [2] Shape = 8 bytes at 0x...: {{0x3, 0x4}}
  [3] unsigned long = 1099511627776
  [4] bool = true
  [5] _Float16 = -1.5
  [6] float* = 0x2000
"""
FILL_LAUNCH = """ launches fill
  grid (7, 6, 5), block (256, 2, 1), LDS 4096 bytes dynamic + 0 static, stream 0x30
  [0] 0x2000
  [1] i32 = 1024
  [2] i32 = 1040187392, or f32 = 0.125
"""
# 0x7fffffffe3c8
STACK_ADDRESS = re.compile(r"0x7f[0-9a-f]{10}")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with `launch`, its stripped copy, its code object, and `modules` with its stand-in runtime."""
    folder = tmp_path_factory.mktemp("launches")
    hip = [tool("clang++-19"), "-x", "hip", "--rocm-path=/usr", "-nogpulib", "-O1", DATA / "launch.hip"]
    hip += ["--offload-arch=gfx90a", "-Xarch_device", "-gline-tables-only"]
    run(*hip, "--offload-arch=gfx1030", "-lamdhip64", "-o", "launch", cwd=folder)
    run(tool("strip"), "launch", "-o", "stripped", cwd=folder)
    run(*hip, "--cuda-device-only", "--no-gpu-bundle-output", "-c", "-o", "k.hsaco", cwd=folder)
    host = [tool("g++"), "-w", "-D__HIP_PLATFORM_AMD__", DATA / "modules.cpp"]
    run(*host, "-DRUNTIME", "-shared", "-fPIC", "-o", "libamdhip64.so.7", cwd=folder)
    run(*host, folder / "libamdhip64.so.7", "-o", "modules", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def multiply(built):
    """The address of the multiplication in `saxpy`, and its offset there."""
    listing = run(tool("llvm-objdump-19"), "-d", built / "k.hsaco")
    address = int(re.search(r"v_mul_f32.*// (\w+):", listing)[1], 16)
    return address, address - int(re.search(r"(\w+) <_Z5saxpy", listing)[1], 16)


def check_place(text, pc, offset):
    lines = text.splitlines()
    assert lines[0] == f"{pc:#x} is in kernel {SAXPY} + {offset:#x}"
    assert re.fullmatch(r"  at .*launch.hip:8 in scaled", lines[1])
    assert re.fullmatch(r"  inlined at .*launch.hip:16 in saxpy<4>", lines[2])
    assert lines[9].startswith(f"  => {pc:#x}  v_mul_f32") and len(lines) > 11


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_launches_of_a_stripped_program_in_the_real_runtime(debugger, built):
    commands = [
        "triage catch launch (",
        "triage catch",
        "triage catch launch",
        "run",
        "continue",
        "triage catch off",
    ]
    commands += ["triage catch launch saxpy<4>", "continue", "triage catch launch", "continue"]
    mistake, _, _, push, fill, _, _, saxpy, _, unnamed = session(debugger, commands, built / "stripped")
    assert "is not a regular expression" in mistake
    assert "triage: __hipPushCallConfiguration returned hipError" in push
    assert "launches fill\n" in fill and "[1] i32 = -7\n" in fill
    assert SAXPY_LAUNCH in STACK_ADDRESS.sub("0x...", saxpy)
    assert "hipExtModuleLaunchKernel launches an unnamed kernel (0x40)" in unnamed
    assert "grid (4, 1, 1), block (256, 1, 1), LDS 8 bytes" in unnamed


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_a_watch_that_begins_late_takes_names_from_symbols(debugger, built):
    commands = ["b main", "run", "triage catch launch saxpy", "continue", "continue"]
    *_, saxpy, end = session(debugger, commands, built / "launch")
    assert f"launches {SAXPY}\n" in saxpy and "[5] _Float16 = -1.5" in saxpy
    assert "[2] Shape = <at 0x" in saxpy
    assert "passing over launches of an unnamed kernel" in end and "exited" in end


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_module_launches_and_then_the_place_of_a_pc(debugger, built, multiply):
    address, offset = multiply
    in_memory, in_file = 0x7100000000 + address, 0x7200000000 + address
    places = [f"{in_memory:#x}", f"{in_file - 4:#x} + 4", "0x7300001000", "$pc", ""]
    commands = ["triage catch launch ^fill$", f"run {built}/k.hsaco", "continue", "continue"]
    commands += [f"triage where {each}" for each in places]
    _, first, second, _, memory, file, gone, host, nothing = session(debugger, commands, built / "modules")
    assert "hipModuleLaunchKernel" + FILL_LAUNCH in first
    assert "hipDrvLaunchKernelEx" + FILL_LAUNCH in second
    check_place(memory, in_memory, offset)
    check_place(file, in_file, offset)
    assert "may be at 0x1000 of file:///gone, which cannot be read" in gone
    assert "is in no GPU code that is loaded" in host and "usage: triage where" in nothing


def test_where_in_a_core_file_and_in_a_code_object(built, multiply, tmp_path):
    address, offset = multiply
    pc = 0x7100000000 + address
    session("gdb", [f"run {built}/k.hsaco", f"gcore {tmp_path}/core"], built / "modules")
    for debugger in DEBUGGERS:
        check_place(
            *session(debugger, [f"triage where {pc}"], built / "modules", tmp_path / "core"), pc, offset
        )
    by_number, by_name = session("gdb", [f"triage where {address}", "triage where fill"], built / "k.hsaco")
    check_place(by_number, address, offset)
    assert "is in kernel fill + 0x0" in by_name


def test_where_on_the_command_line(built, multiply):
    address, offset = multiply
    for arguments in (["k.hsaco", hex(address)], ["stripped", f"saxpy+{offset}", "--target", "gfx90a"]):
        check_place(triage("where", *arguments, cwd=built).stdout, address, offset)
    assert triage("where", "k.hsaco", "axpy+0", cwd=built).returncode == 2
    _, both = triage_json("where", built / "stripped", "fill+0")
    assert sorted(each["target"] for each in both["locations"]) == ["gfx1030", "gfx90a"]
    assert {each["source"][0]["line"] for each in both["locations"]} == {19}


def test_where_takes_a_uri_or_an_offset_in_the_file(built):
    library = (built / "stripped").read_bytes()
    start = library.rindex(b"\x7fELF")
    _, by_uri = triage_json(
        "where", f"file://{built}/stripped#offset={start}&size={len(library) - start}", "fill+0"
    )
    end_of_program = library.rindex(b"\0\0\x81\xbf")  # s_endpgm on gfx90a
    _, by_offset = triage_json("where", built / "stripped", end_of_program, "--kernel", "fill|saxpy")
    assert by_uri["total"] == 1
    (found,) = [each for each in by_offset["locations"] if each["is_file_offset"]]
    assert {"address": found["address"], "text": "s_endpgm"} in found["instructions"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["k.hsaco", "0x10"], "no code is at 0x10 in k.hsaco"),
        (["k.hsaco", "fill+0x9000"], "no code is at fill+0x9000"),
        (["k.hsaco", "1e40"], "1e40 is no offset"),
        (["modules", "0x1000"], "holds no AMDGPU code object"),
        (["gone", "0"], "gone: No such file"),
    ],
)
def test_where_names_a_mistake(built, arguments, message):
    done = triage("where", *arguments, cwd=built)
    assert done.returncode == 2 and message in done.stderr


def test_parameter_types():
    name = "void k<f(int)::{lambda(int)#1}>(Tile<1, 2>, void (*)(int, int), (anonymous namespace)::A)"
    assert parameter_types(name) == ["Tile<1, 2>", "void (*)(int, int)", "(anonymous namespace)::A"]
    assert (parameter_types("k()"), parameter_types("matmul_kernel")) == ([], None)


def test_uris_follow_the_grammar_of_rocgdb():
    assert parse_uri("file:///a%20b?offset=010&size=0x10") == ("/a b", 8, 16)
    assert parse_uri("memory://95557/mem#offset=0x7fd0&size=41416") == (None, 0x7FD0, 41416)
    assert parse_uri("file:///k.hsaco") == ("/k.hsaco", 0, None)
    assert parse_uri("memory://1") is parse_uri("k.hsaco") is parse_uri("file:///a#offset=9z&size=1") is None
