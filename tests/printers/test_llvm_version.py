import pytest

from triage_printers.families.llvm.version import find_major


@pytest.mark.parametrize(
    ("content", "libraries", "major"),
    [
        (b"", ["/lib/libLLVM.so.19.1", "/lib/libLLVM-15.so.1"], 19),
        (b"\x0014.0.1\0", ["/lib/libLLVM-18.so"], 18),
        (b"LLVM ERROR: \0clang version 18.1.8\0" b"22.0.0git\0", ["/lib/libLLVM-15.so.1"], 22),
        (b"LLVM ERROR: \0" b"19.1.7\0" b"20.1.0\0", [], None),
        (b"", ["/lib/libc.so.6"], None),
    ],
)  # fmt: skip
def test_the_release_comes_from_the_executable_or_its_first_llvm_library(tmp_path, content, libraries, major):
    (tmp_path / "program").write_bytes(content)
    assert find_major([str(tmp_path / "program"), *libraries]) == major
