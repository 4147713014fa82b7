"""`triage bisect` through broken commits, merges, submodules and pin files."""

import json

import pytest

from tests.support.bisecting import BROKEN, Project, kernel, obstacle, step
from tests.support.repository import COPY_IR, Repository, ir_kernel

CHANGED = kernel(body="*p = 2;")


def ir(**values):
    return {f"{name}.ll": ir_kernel(name, value) for name, value in values.items()}


def changes(entries):
    return [(change["commit"], change["kernels"]) for change in entries]


def test_a_broken_commit_is_skipped_and_a_patch_mends_it(tmp_path):
    project = Project(tmp_path, {"k.hip": kernel(), "x.hip": "\n"})
    broken = project.grow({"x.hip": BROKEN})
    changed = project.grow({"k.hip": CHANGED})
    mended = project.grow({"x.hip": "\n"})
    project.grow(None)
    status, document = project.bisect()
    assert (status, document["culprit"], document["candidates"]) == (1, None, [broken, changed, mended])
    assert "does not build" in step(document, broken)["reason"]
    status, document = project.bisect("--each")
    assert (status, document["changes"][0]["candidates"]) == (1, [broken, changed, mended])
    patch = tmp_path / "mend é.patch"
    patch.write_text(project.git("show", mended) + "\n", encoding="utf-8-sig", newline="\r\n")
    assert project.culprit("--patch", patch) == changed


def test_a_merge_is_entered(tmp_path):
    project = Project(tmp_path)
    project.git("checkout", "--quiet", "-b", "topic")
    changed = project.grow(None, {"k.hip": CHANGED})
    project.grow(None)
    project.git("checkout", "--quiet", "main")
    project.grow(None)
    merge = project.merge("topic")
    assert project.culprit("--first-parent") == merge
    assert project.culprit() == changed
    assert changes(project.bisect("--each")[1]["changes"]) == [(changed, ["k(int*)"])]
    assert changes(project.bisect("--each", "--first-parent")[1]["changes"]) == [(merge, ["k(int*)"])]


def test_a_merge_of_two_good_parents_is_blamed(tmp_path):
    source = '#include "a.h"\n#include "b.h"\n' + kernel(body="*p = A * B;")
    project = Project(tmp_path, {"k.hip": source, "a.h": "#define A 0\n", "b.h": "#define B 0\n"})
    project.git("checkout", "--quiet", "-b", "topic")
    topic = project.grow({"a.h": "#define A 2\n"})
    project.git("checkout", "--quiet", "main")
    main = project.grow({"b.h": "#define B 2\n"})
    merge = project.merge("topic")
    status, document = project.bisect()
    assert (status, document["culprit"]) == (0, merge)
    assert step(document, topic)["verdict"] == step(document, main)["verdict"] == "good"
    assert changes(project.bisect("--each")[1]["changes"]) == [(merge, ["k(int*)"])]


@pytest.mark.parametrize("ends", ["merged", "diverged", "merged into the branch"])
def test_a_branch_from_before_good_is_not_blamed_for_its_age(tmp_path, ends):
    project = Project(tmp_path, ir(a=1, b=1, c=1), build=COPY_IR)
    project.git("checkout", "--quiet", "-b", "topic")
    changed = project.grow(None, ir(c=2), ir(b=2))
    project.grow(None)
    project.git("checkout", "--quiet", "main")
    project.commits[0] = project.grow(ir(a=2, c=2))
    if ends != "merged":
        project.git("checkout", "--quiet", "topic")
    if ends != "diverged":
        project.merge("topic" if ends == "merged" else "main")
    assert project.culprit() == changed
    assert (changed, ["b"]) in changes(project.bisect("--each")[1]["changes"])


def test_a_failure_from_before_good_is_not_pinned_on_another_branch(tmp_path):
    project = Project(tmp_path, {"bug": ""}, build="true")
    project.git("branch", "topic")
    project.commits[0] = project.grow({"bug": None})
    project.git("checkout", "--quiet", "topic")
    branch = [project.grow(None) for _ in range(4)]
    assert "merge base" in obstacle(project.bisect("--test", "test ! -e bug"))
    project.git("checkout", "--quiet", "main")
    project.git("merge", "--quiet", "--no-commit", "topic")
    merge = project.grow({"bug": ""})
    status, document = project.bisect("--test", "test ! -e bug")
    assert (status, document["candidates"]) == (1, [*branch, merge])
    assert not set(branch[:-1]) & set(project.built())


def test_a_project_that_was_merged_in_is_not_blamed_for_standing_alone(tmp_path):
    project = Project(tmp_path, {"works": ""}, build="true")
    project.git("checkout", "--quiet", "--orphan", "other")
    root = project.grow({"works": None, "clash": ""})
    project.git("checkout", "--quiet", "main")
    project.git("merge", "--quiet", "--no-edit", "--allow-unrelated-histories", "other")
    status, document = project.bisect("--test", "test -e works -a ! -e clash")
    assert (status, document["candidates"]) == (1, [root, project.git("rev-parse", "HEAD")])


def test_commits_outside_the_paths_share_a_build(tmp_path):
    project = Project(tmp_path, ir(k=1), build=COPY_IR, config='paths = ["*.ll"]')
    changed = project.grow(*[None] * 4, ir(k=2))
    project.grow(*[None] * 4)
    assert (project.culprit("--jobs", "3"), len(project.built())) == (changed, 2)


def library(folder, files):
    """The first commit, one that changes these files, and the last."""
    other = Repository(folder)
    first = other.commit(files[0])
    other.commit({"notes": "1"})
    changed = other.commit(files[1], "Tune the kernel")
    return other, first, changed, other.commit({"notes": "2"})


def with_submodule(project, other, commit, path="lib"):
    project.add_submodule(other, path)
    project.commits = [project.move_submodule(path, commit)]


def test_a_submodule_is_entered(tmp_path):
    other, first, changed, last = library(tmp_path / "other", [{"k.hip": kernel()}, {"k.hip": CHANGED}])
    project = Project(tmp_path, {"README": ""})
    with_submodule(project, other, first)
    bump = project.move_submodule("lib", last)
    done = project.triage("bisect", project.commits[0], project.grow(None), "-o", tmp_path / "report")
    assert (done.returncode, f"Inside lib: {changed[:12]} Tune the kernel" in done.stdout) == (0, True)
    document = json.loads((tmp_path / "report/report.json").read_text())
    inside = document["submodule"]
    assert (document["culprit"], inside["path"], inside["culprit"]) == (bump, "lib", changed)
    assert json.loads((tmp_path / "report/inside/report.json").read_text())["summary"]["changed"] == 1
    assert project.git("-C", "lib", "rev-parse", "HEAD") == last
    [change] = project.bisect("--each")[1]["changes"]
    assert (change["commit"], changes(change["inside"])) == (bump, [(changed, ["k(int*)"])])


def test_a_submodule_that_moved_along_is_not_blamed(tmp_path):
    other, first, _, last = library(tmp_path / "other", [{"a": "1"}, {"a": "2"}])
    project = Project(tmp_path, ir(k=1), build=COPY_IR)
    with_submodule(project, other, first)
    project.write(ir(k=2))
    both = project.move_submodule("lib", last)
    status, document = project.bisect()
    assert (status, document["culprit"], document["submodule"]) == (0, both, None)


def test_a_submodule_inside_a_submodule(tmp_path):
    inner, first, changed, last = library(tmp_path / "inner", [ir(k=1), ir(k=2)])
    middle = Repository(tmp_path / "middle")
    middle.add_submodule(inner, "inner")
    old, new = (middle.move_submodule("inner", commit) for commit in (first, last))
    project = Project(tmp_path, {"README": ""}, build=COPY_IR)
    with_submodule(project, middle, old)
    project.move_submodule("lib", middle.commit({"notes": ""}))
    project.git("submodule", "--quiet", "update", "--init", "--recursive")
    inside = project.bisect()[1]["submodule"]
    assert inside["culprit"] == new
    assert (inside["submodule"]["path"], inside["submodule"]["culprit"]) == ("lib/inner", changed)


@pytest.mark.parametrize("as_url", [False, True])
def test_a_pin_file_is_entered(tmp_path, as_url):
    other, first, changed, last = library(tmp_path / "other", [ir(k=1), ir(k=2)])
    build = f"git -C {other.path} show $(cut -d= -f2 -s deps/pin):k.ll > $TRIAGE_OUT/k.ll"
    address = other.path.as_uri() if as_url else "../other"
    config = f'[[pins]]\nfile = "deps/pin"\nrepository = "{address}"'
    project = Project(tmp_path, {"deps/pin": f"# 20240101\ncommit={first[:10]}\n"}, build, config)
    bump = project.grow({"deps/pin": f"# 20250101\ncommit={last}\n"})
    status, document = project.bisect()
    assert (status, document["culprit"]) == (0, bump)
    assert (document["submodule"]["path"], document["submodule"]["culprit"]) == ("deps/pin", changed)


def test_a_change_that_good_has_too_is_not_blamed_on_an_old_branch(tmp_path):
    project = Project(tmp_path, ir(a=1, b=1), build=COPY_IR)
    project.git("checkout", "--quiet", "-b", "topic")
    changed = project.grow(ir(b=2), ir(b=3))
    project.git("checkout", "--quiet", "main")
    project.commits[0] = project.grow(ir(a=2, b=2))
    project.git("checkout", "--quiet", "topic")
    assert project.culprit("--kernel", "a|b") == changed


def test_a_submodule_that_an_old_branch_moved_is_searched_against_the_fork(tmp_path):
    other, first, changed, last = library(tmp_path / "other", [ir(k=1), ir(k=2)])
    project = Project(tmp_path, ir(a=1), build=COPY_IR)
    with_submodule(project, other, first)
    project.git("branch", "topic")
    project.commits[0] = project.grow(ir(a=2))
    project.git("checkout", "--quiet", "topic")
    bump = project.move_submodule("lib", last)
    project.merge("main")
    _, document = project.bisect()
    assert (document["culprit"], document["submodule"]["culprit"]) == (bump, changed)
