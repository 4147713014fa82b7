import pytest

from triage.findings.nodiscard_audit import CompileCommand, audit_arguments, silenced_nodiscard

CLANG_15, CLANG_22, GCC = "Debian clang version 15.0.6", "AMD clang version 22.0.0git", "gcc version 12.2.0"


@pytest.mark.parametrize(
    ("command", "compiler", "cause"),
    [
        ("hipcc -std=c++14 -c a.cpp", CLANG_22, "-std=c++14"),
        ("ccache /opt/rocm/bin/hipcc -c a.cpp", CLANG_15, "no -std"),
        ("clang++-22 -x hip -c a.cpp", CLANG_15, "no -std"),
        ("unknown -x hip -c a.cpp", None, "no -std"),
        ("g++ -D__HIP_PLATFORM_AMD__ -std=gnu++17 -std=gnu++11 -c a.cpp", GCC, "-std=gnu++11"),
        ("nvcc -w -c a.cu", None, "-w"),
        ("c++ -Wno-unused -c a.cpp", CLANG_22, "-Wno-unused"),
        ("hipcc -std=c++14 -std=c++20 -c a.cpp", CLANG_15, None),
        ("amdclang++ -x hip -c a.cpp", CLANG_22, None),
        ("g++ -std=c++11 -c a.cpp", GCC, None),
        ("hipcc a.o -o app", CLANG_15, None),
        ("g++ -Wno-unused-result -Werror=unused-result -c a.cpp", GCC, None),
    ],
)
def test_names_what_silences_nodiscard(command, compiler, cause):
    gaps = silenced_nodiscard(
        [CompileCommand(command.split(), compiler), CompileCommand(["g++", "b.cpp"], GCC)]
    )
    assert [(g.hides, cause in g.message, "1 of 2" in g.message) for g in gaps] == [
        ("findings", True, True)
    ] * bool(cause)


def test_the_replay_keeps_what_shapes_the_code_and_drops_what_writes():
    command = (
        "ccache clang++ -x hip -std=gnu++14 -DA -I -c -O3 -Werror -save-temps -MD -MT a.o -MF a.d -oa.o "
        "--offload-arch=gfx90a -Xclang -include-pch -Xclang a.pch -Xclang -fno-foo -Xarch_device -w -c a.cpp"
    )
    assert " ".join(audit_arguments(command.split(), CLANG_15)).startswith(
        "clang++ -x hip -DA -I -c -O3 --offload-arch=gfx90a -Xclang -fno-foo a.cpp -std=gnu++17 "
    )
