"""Loading, switching off, printers of one's own, and `triage setup`."""

import ast
import shutil
import sys
import zipfile

import pytest

from tests.printers.debuggers import DEBUGGERS, ROOT, normal, printed, session, show
from tests.support.command import run, triage

PACKAGE = ROOT / "printers/triage_printers"
PYTHON = {"gdb": "python", "lldb": "script"}
OWN_PRINTERS = """
from triage_printers import Children, Display, printer

@printer(".*Meters")
def meters(value):
    return Display(f"{value['count'].integer()} m")

@printer(".*Path", children=True)
def path(value):
    return Display("size=2", Children(2, value["legs"].element))
"""


@pytest.fixture(params=DEBUGGERS)
def debugger(request):
    return request.param


def grid(debugger, program, load, **options):
    answers = session(debugger, [load, "run", show(debugger, "grid")], program("cuda"), load=load, **options)
    assert answers[0] == ""
    return normal(debugger, answers[-1])


def test_a_bare_checkout_loads_twice_from_anywhere(debugger, program, tmp_path):
    checkout = tmp_path / "my chéckout"
    shutil.copytree(
        PACKAGE, checkout / "printers/triage_printers", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(ROOT / f"{debugger}init", checkout)
    load = "source ../gdbinit" if debugger == "gdb" else "command source -s true ../lldbinit"
    assert grid(debugger, program, load, cwd=checkout / "printers") == "(4, 2, 1)"


def test_setup_prints_a_line_that_loads_a_wheel(debugger, program, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    installed = tmp_path / "site packages"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    line = triage(
        "setup", debugger, env={"PYTHONPATH": str(installed), "HOME": str(tmp_path)}, cwd=tmp_path
    ).stdout
    assert str(installed) in line
    assert not (tmp_path / f".{debugger}init").exists()
    assert grid(debugger, program, line.strip()) == "(4, 2, 1)"


@pytest.mark.parametrize("before", [None, b"set x", b"\xef\xbb\xbf# caf\xe9\r\nset x\r\n"])
def test_setup_adds_its_line_once_and_keeps_the_rest(debugger, tmp_path, before):
    init = tmp_path / f".{debugger}init"
    if before:
        init.write_bytes(before)
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": ""}
    first, second = (triage("setup", debugger, "--write", env=env) for _ in range(2))
    assert ("Added" in first.stderr, "Already" in second.stderr) == (True, True)
    assert init.read_bytes().splitlines() == [*(before or b"").splitlines(), first.stdout.strip().encode()]


def test_setup_writes_to_the_file_that_gdb_reads(tmp_path):
    init = tmp_path / "gdb/gdbinit"
    init.parent.mkdir()
    init.touch()
    done = triage("setup", "rocgdb", "--write", env={"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)})
    assert init.read_text() == done.stdout
    assert not (tmp_path / ".gdbinit").exists()


def test_other_types_print_as_they_do_without_us(debugger, program):
    commands = ["run", *(show(debugger, each) for each in ("plain", "plain.flag", "plain.wide"))]
    nothing = "echo" if debugger == "gdb" else "version"
    ours, stock = (session(debugger, commands, program("stacks"), load=load)[1:] for load in (None, nothing))
    assert ours == stock
    assert "flag = true" in ours[0]


def test_loading_imports_no_printer_and_other_types_import_none(debugger, program):
    modules = f"{PYTHON[debugger]} import sys; print([name for name in sys.modules if '.families' in name])"
    assert session(debugger, ["run", show(debugger, "ramp"), modules], program("stacks"))[-1] == "[]"


@pytest.mark.parametrize(
    ("family", "variable", "ours"), [("hip", "grid", "(4, 2, 1)"), ("std", "owned", "0x...")]
)
def test_a_family_can_be_switched_off_and_on(debugger, program, family, variable, ours):
    switch = "{} pretty-printer global triage;{}" if debugger == "gdb" else "type category {} triage-{}"
    commands = ["run", switch.format("disable", family), show(debugger, variable), show(debugger, "distance")]
    commands += [switch.format("enable", family), show(debugger, variable)]
    answers = [normal(debugger, answer) for answer in session(debugger, commands, program("stacks"))]
    assert answers[2] != ours
    assert answers[-1] == ours


def test_printers_of_ones_own(debugger, program, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_PRINTERS)
    load = f"{'source' if debugger == 'gdb' else 'command script import'} {tmp_path}/mine.py"
    found = printed(
        debugger, ["distance", "path"], program("stacks"), before=[show(debugger, "distance"), load]
    )
    assert found == {"distance": "5 m", "path": "size=2 = {1 m, 2 m}"}


def test_an_unknown_layout_is_raw_with_one_hint(debugger, program):
    _, first, second = session(debugger, ["run", *[show(debugger, "odd")] * 2], program("stacks"))
    assert (
        normal(debugger, first) == "{other = 7} [triage: unknown layout, shown raw: it has no member width]"
    )
    assert normal(debugger, second) == "{other = 7}"


def test_known_offsets_never_overrule_the_debug_information(debugger, program):
    text, array, tensor = printed(
        debugger, ["odd_text", "odd_array", "odd_tensor"], program("stacks")
    ).values()
    assert text.startswith("{first = 1, second = 2} [triage: unknown layout")
    assert array.startswith("{a = 4, b = 5} [triage: unknown layout")
    assert tensor.startswith("{handle = 3} [triage: unknown layout")


def test_the_package_is_python_3_8_and_needs_only_the_standard_library():
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names == {"gdb", "lldb", "triage_printers"}
