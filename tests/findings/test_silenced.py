import pytest

from triage.findings.silenced import audit_arguments, silenced_nodiscard


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("hipcc -std=c++14 -c a.cpp", "-std=c++14"),
        ("ccache /opt/rocm/bin/hipcc -c a.cpp", "no -std"),
        ("clang++-15 -x hip -c a.cpp", "no -std"),
        ("g++ -D__HIP_PLATFORM_AMD__ -std=gnu++17 -std=gnu++11 -c a.cpp", "-std=gnu++11"),
        ("nvcc -w -c a.cu", "-w"),
        ("hipcc -std=c++14 -std=c++20 -c a.cpp", None),
        ("clang++-19 -x hip -c a.cpp", None),
        ("g++ -std=c++11 -c a.cpp", None),
        ("hipcc a.o -o app", None),
        ("g++ -Wno-unused-result -Werror=unused-result -c a.cpp", None),
    ],
)
def test_names_what_silences_nodiscard(command, cause):
    gaps = silenced_nodiscard([command.split(), ["g++", "-c", "b.cpp"]])
    assert [(g.hides, cause in g.message, "1 of 2" in g.message) for g in gaps] == [
        ("findings", True, True)
    ] * bool(cause)


def test_the_replay_keeps_what_shapes_the_code_and_drops_what_writes():
    command = (
        "ccache clang++ -x hip -std=gnu++14 -DA -I -c -O3 -Werror -save-temps -MD -MT a.o -MF a.d -oa.o "
        "--offload-arch=gfx90a -Xclang -include-pch -Xclang a.pch -Xclang -fno-foo -Xarch_device -w -c a.cpp"
    )
    assert " ".join(audit_arguments(command.split())).startswith(
        "clang++ -x hip -DA -I -c -O3 --offload-arch=gfx90a -Xclang -fno-foo a.cpp -std=gnu++17 "
    )
