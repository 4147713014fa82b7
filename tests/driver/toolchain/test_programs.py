from triage_bisect.toolchain import programs
from triage_bisect.toolchain.programs import find_programs


def install(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch(0o755)
    return folder


def test_rocm_path_then_path_then_versioned_names_by_number(tmp_path):
    rocm = install(tmp_path / "rocm/llvm/bin", "tool")
    path = install(tmp_path / "bin", "tool", "tool-9", "tool-19", "tool-7.2", "tool-7.10", "tool-1-wrapper")
    found = find_programs("tool", {"ROCM_PATH": str(tmp_path / "rocm"), "PATH": str(path)})
    names = ["tool", "tool-19", "tool-9", "tool-7.10", "tool-7.2"]
    assert found == [rocm / "tool", *(path / name for name in names)]


def test_install_folders_are_newest_first(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "ROCM_INSTALLS", (f"{tmp_path}/rocm-*",))
    for version in ("6.4.1", "7.10.0", "7.2.0"):
        install(tmp_path / f"rocm-{version}/bin", "tool")
    found = find_programs("tool", {"PATH": ""})
    assert [path.parts[-3] for path in found] == ["rocm-7.10.0", "rocm-7.2.0", "rocm-6.4.1"]


def test_a_link_to_an_install_is_listed_once_and_a_plain_file_never(tmp_path):
    folder = install(tmp_path / "bin", "tool-3")
    (folder / "tool").symlink_to("tool-3")
    (folder / "tool-4").touch(0o644)
    assert find_programs("tool", {"PATH": str(folder)}) == [folder / "tool"]


def test_the_distributions_llvm_tools_are_newest_first():
    versions = [programs.version_of(path) for path in find_programs("llvm-objdump", {"PATH": "/usr/bin"})]
    assert len(versions) > 1
    assert versions == sorted(versions, reverse=True)


def test_the_search_can_be_confined(tmp_path):
    assert find_programs("git", {"PATH": "/usr/bin", "TRIAGE_TOOL_PATH": str(tmp_path)}) == []
