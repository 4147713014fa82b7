import pytest

from triage_bisect.launcher.arguments import Arguments, with_response_files
from triage_bisect.system.environment import cache_key_variables


def test_values_are_not_taken_for_sources():
    arguments = Arguments(["hipcc", "-include", "pre.cpp", "-MT", "a.cpp", "-c", "src/a.cpp", "-o", "a.o"])
    assert (arguments.sources, arguments.output("src/a.cpp")) == (["src/a.cpp"], "a.o")


@pytest.mark.parametrize(
    ("command", "output"),
    [("hipcc -c src/a.hip", "a.o"), ("hipcc a.hip", "a.out"), ("hipcc a.hip -oapp", "app")],
)
def test_output(command, output):
    arguments = Arguments(command.split())
    assert arguments.output(arguments.sources[0]) == output


def test_flags_keep_all_that_shapes_the_code():
    command = (
        "hipcc -O3 -MD -MF a.d -DN=1 -mllvm -opt -I lib a.hip b.o -lm -Wl,-z -o app --offload-arch=gfx90a"
    )
    assert Arguments(command.split()).flags("--offload-arch=") == [
        "hipcc",
        "-O3",
        "-DN=1",
        "-mllvm",
        "-opt",
        "-I",
        "lib",
    ]


@pytest.mark.parametrize("command", ["hipcc --version", "hipcc -M a.hip", "hipcc a.o -o app"])
def test_commands_that_compile_nothing(command):
    assert not Arguments(command.split()).compiles


def test_response_files_are_read(tmp_path):
    (tmp_path / "flags").write_text('-I"a b"\n-O2')
    assert with_response_files(["cc", "@flags", "@gone"], str(tmp_path)) == ["cc", "-Ia b", "-O2", "@gone"]


def test_only_volatile_variables_leave_the_key():
    volatile = {
        "PWD": "/a",
        "SHLVL": "2",
        "_": "x",
        "GITHUB_RUN_ID": "7",
        "MAKEFLAGS": " -j8 --jobserver-auth=3,4",
    }
    assert cache_key_variables({"A": "1"} | volatile) == cache_key_variables({"A": "1"})
    for name in ("ANYTHING", "PATH", "MAKEFLAGS", "CCC_OVERRIDE_OPTIONS", "TRIAGE_ARCH"):
        assert cache_key_variables({name: "1"}) != cache_key_variables({name: "2"})
