"""A shortcut must never change an answer. Each is checked against whole, clean builds of random histories."""

import random
import re
from collections import Counter

import pytest

from tests.support.command import tool
from tests.support.repository import QUICK_COMPILER, QUICK_FLAGS, QUICK_PRELUDE, Repository, statuses

COMPILER, *DRIVER_FLAGS = QUICK_COMPILER.split()
BUILD = ("--env", f"CXX={COMPILER}", "--no-ir")
CMAKE_LISTS = f"""\
cmake_minimum_required(VERSION 3.16)
project(p LANGUAGES CXX)
add_compile_options("SHELL:{QUICK_FLAGS} {" ".join(DRIVER_FLAGS)} -Wall")
configure_file(configured.in configured.h)
add_custom_command(OUTPUT made.h COMMAND cp ${{CMAKE_SOURCE_DIR}}/made.in made.h DEPENDS made.in)
file(GLOB_RECURSE sources src/*.cpp)
add_library(kernels STATIC ${{sources}} made.h)
target_include_directories(kernels PRIVATE first include ${{CMAKE_BINARY_DIR}})
"""
# What each of the first kernels gets its number from.
INCLUDES = {
    "plain": "#define VALUE 1",
    "header": "#include <value.h>",
    "device": '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#else\n#define VALUE 0\n#endif',
    "made": '#include "made.h"',
    "configured": '#include "configured.h"',
    "probing": '#if __has_include("optional.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif',
}


def source(name, top):
    return f'{QUICK_PRELUDE}{top}\nextern "C" __global__ void {name}(int* p) {{ *p = VALUE; }}\n'


def first_files():
    headers = ("include/value.h", "include/device.h", "made.in", "configured.in")
    sources = {f"src/{name}.cpp": source(name, top) for name, top in INCLUDES.items()}
    return {"CMakeLists.txt": CMAKE_LISTS, **dict.fromkeys(headers, "#define VALUE 1\n"), **sources}


def edits(number):
    """Each kind of edit, as the files that it writes."""
    value = f"#define VALUE {number}\n"
    flag = f"set_source_files_properties(src/plain.cpp PROPERTIES COMPILE_OPTIONS -O{number % 2})\n"
    return [
        {"include/value.h": value},
        {"include/device.h": value},
        {"made.in": value},
        {"configured.in": value},
        {"first/value.h": value},  # it shadows include/value.h
        {"src/optional.h": ""},
        {"CMakeLists.txt": CMAKE_LISTS + flag},
        {f"src/added{number}.cpp": source(f"added{number}", "#include <value.h>")},
        {"src/header.cpp": None, "src/moved/header.cpp": source("header", INCLUDES["header"])},
        {"src/plain.cpp": source("plain", f"{value}static int unused;")},
        {"README.md": value},
    ]


def answer(repository, *arguments):
    status, report = repository.triage_json("compare", *arguments, *BUILD)
    findings = {(each["file"], each["status"]) for each in report["findings"] if each["status"] != "existing"}
    return (status, statuses(report), findings, report["gaps"]), report


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Every kind of edit once, a few in each commit, in a seeded order."""
    repository = Repository(tmp_path_factory.mktemp("history") / "project")
    commits = [repository.commit(first_files())]
    kinds = random.Random(21).sample(range(len(edits(0))), len(edits(0)))
    for start in range(0, len(kinds), 3):
        chosen = (edits(start + kind + 2)[kind] for kind in kinds[start : start + 3])
        commits.append(repository.commit({name: text for edit in chosen for name, text in edit.items()}))
    return repository, commits


@pytest.mark.parametrize("step", range(4))
def test_the_compile_cache_and_changed_only_give_the_answer_of_clean_builds(history, step):
    repository, commits = history
    revisions = commits[step : step + 2]
    clean, _ = answer(repository, *revisions, "--no-ccache")
    assert clean[0] == 1
    assert answer(repository, *revisions)[0] == clean
    short, report = answer(repository, *revisions, "--changed-only", "--no-ccache")
    assert short == clean
    assert report["left_out_sources"] >= 3 and report["why_all_were_built"] is None


@pytest.mark.parametrize("kernel", ["device", "made", "probing", "header"])
def test_a_bisection_of_one_kernel_finds_the_commit_of_whole_builds(history, kernel):
    repository, commits = history
    question = ("bisect", commits[0], commits[-1], "--kernel", kernel, *BUILD)
    whole, short = (repository.triage_json(*question, *more)[1] for more in (["--whole-builds"], []))
    assert short["culprit"] == whole["culprit"] is not None
    assert statuses(short["comparison"]) == statuses(whole["comparison"]) == {kernel: "changed"}
    # The source of the kernel `header` moves.
    assert any("was not built" in note for note in short["notes"]) == (kernel != "header")


def test_a_bisection_compiles_only_the_device_side_and_only_after_an_edit(tmp_path):
    log, ninja = tmp_path / "log", tmp_path / "ninja"
    project = Repository(tmp_path / "project")
    files = {name: text for name, text in first_files().items() if "src/" not in name}
    # Each pass that reads one of these sources says so.
    mark = "#ifdef __HIP_DEVICE_COMPILE__\n#warning device of NAME\n#else\n#warning host of NAME\n#endif\n"
    sources = {
        f"src/{n}.cpp": source(n, mark.replace("NAME", n) + "#include <value.h>") for n in ("sought", "other")
    }
    commits = [project.commit(files | sources), *(project.commit({"README.md": str(n)}) for n in range(4))]
    commits += [project.commit({"include/value.h": "#define VALUE 2\n"})]
    commits += [project.commit({"README.md": "last"})]
    spy = f'#!/bin/sh\n{tool("ninja")} "$@" >{log}.$$; status=$?; tee -a {log} <{log}.$$; exit $status\n'
    ninja.write_text(spy)
    ninja.chmod(0o755)
    program = f"--cmake-arg=-DCMAKE_MAKE_PROGRAM={ninja}"
    _, report = project.triage_json(
        "bisect", commits[0], commits[-1], "--kernel", "sought", program, "--no-ccache", *BUILD
    )
    passes = Counter(re.findall(r"warning: (\w+ of \w+)", log.read_text()))
    # Its two versions are compiled once for the search, and once as the build would for the report.
    assert (report["culprit"], passes) == (commits[5], {"device of sought": 4, "host of sought": 2})


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    files = first_files()
    repository.commit({name: text for name, text in files.items() if "src/" not in name or "header" in name})
    return repository


def test_bare_compare_is_the_working_tree_and_compiles_nothing_for_a_readme(project):
    project.write({"README.md": "Text.\n"})
    done = project.triage("compare", "--changed-only", *BUILD)
    assert done.returncode == 0 and "No changes; 1 identical source left out" in done.stdout
    assert "(WORKTREE)" in done.stdout


def test_a_source_whose_include_is_a_macro_is_always_built(project):
    project.commit({"src/macro.cpp": source("macro", '#define NAME "device.h"\n#include NAME')})
    project.write({"include/device.h": "#define VALUE 2\n"})
    (status, kernels, *_), report = answer(project, "--changed-only")
    assert (status, kernels, report["left_out_sources"]) == (1, {"macro": "changed"}, 1)


def test_a_warning_that_an_identical_source_has_too_is_not_new(project):
    project.commit(
        {
            "include/value.h": "#define VALUE 1\n#warning old\n",
            "src/plain.cpp": source("plain", "#define VALUE 1"),
        }
    )
    project.write({"src/plain.cpp": source("plain", "#include <value.h>")})
    (status, _, findings, _), report = answer(project, "--changed-only")
    assert (status, findings) == (0, set()) and "include/value.h" in report["why_all_were_built"]


def test_a_kernel_in_an_identical_source_is_unchanged_and_a_misspelt_one_is_missing(project):
    project.commit({"src/plain.cpp": source("plain", "#define VALUE 1")})
    project.write({"src/plain.cpp": source("plain", "#define VALUE 2")})
    assert answer(project, "--changed-only", "--kernel", "header")[0] == (0, {}, set(), [])
    (status, *_, gaps), _ = answer(project, "--changed-only", "--kernel", "haeder")
    assert status == 2 and "no kernel matches" in gaps[0]["message"]
    _, explanation = project.triage_json("why", "--kernel", "header", "--env", f"CXX={COMPILER}")
    assert ["no kernel was seen to change" in gap["message"] for gap in explanation["gaps"]] == [True]


def test_a_launcher_of_the_projects_own_may_change_any_compile(project):
    launcher = '#!/bin/sh\nexec "$@" -DEXTRA={}\n'
    script = CMAKE_LISTS.replace(
        "add_library", "set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/run.sh)\nadd_library"
    )
    project.commit(
        {"CMakeLists.txt": script, "run.sh": launcher.format(1), "include/value.h": "#define VALUE EXTRA\n"}
    )
    project.write({"run.sh": launcher.format(2)})
    (status, kernels, *_), report = answer(project, "--changed-only")
    assert (status, kernels) == (1, {"header": "changed"}) and "through run.sh" in report[
        "why_all_were_built"
    ]


def test_a_prebuilt_library_that_differs_has_everything_built(project):
    link = "add_library(whole SHARED src/header.cpp)\ntarget_include_directories(whole PRIVATE include)\n"
    link += "target_link_libraries(whole ${CMAKE_SOURCE_DIR}/libold.a)\n"
    project.commit({"CMakeLists.txt": CMAKE_LISTS + link, "libold.a": "!<arch>\n", "libnew.a": "!<arch>\n"})
    project.write({"CMakeLists.txt": CMAKE_LISTS + link.replace("libold", "libnew")})
    assert "different libraries" in answer(project, "--changed-only")[1]["why_all_were_built"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [(("--env", "CMAKE_GENERATOR=Unix Makefiles"), "Ninja"), (("--env", "CXXFLAGS=-fgpu-rdc"), "-fgpu-rdc")],
)
def test_where_nothing_can_be_left_out_the_report_says_why(project, options, reason):
    project.write({"include/value.h": "#define VALUE 2\n"})
    (status, kernels, *_), report = answer(project, "--changed-only", *options)
    assert (status, kernels) == (1, {"header": "changed"}) and reason in report["why_all_were_built"]
