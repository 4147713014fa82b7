import itertools

from hypothesis import given
from hypothesis import strategies as st

from triage.compare.gate import allow_gaps, exit_status
from triage.compare.pairing.pairs import pair_kernels
from triage.compare.selection import Selection
from triage.compare.snapshots import Options, compare
from triage.jobs.diff import diff_sides
from triage.kernels.canonical.graph import Definition, Graph, GraphStage
from triage.model.document import Gap
from triage.model.kernel import Kernel, Resources, Snapshot
from triage.report.wording.changes import first_difference


def stage(name, code):
    return GraphStage(name, Graph(lambda key: Definition("body", "", "\n".join(code.split()))), 0)


def kernel(name, code, target="gfx90a", origin="a.o", stages=None, **fields):
    stages = stages or (stage("isa", code),)
    return Kernel(symbol=name, name=name, target=target, origin=origin, stages=stages, **fields)


def paired(old, new):
    return sorted(
        (p.old.name if p.old else "", p.new.name if p.new else "", p.status) for p in pair_kernels(old, new)
    )


def compared(old, new, folder=None, **options):
    return diff_sides(Snapshot(kernels=old), Snapshot(kernels=new), Options(**options), folder)


def test_a_generated_name_follows_its_code():
    old = [kernel("fusion.1", "a", stem="fusion"), kernel("fusion.2", "b", stem="fusion")]
    new = [kernel(f"fusion.{n}", code, stem="fusion") for n, code in enumerate("cab", 1)]
    assert paired(old, new) == [
        ("", "fusion.1", "added"),
        ("fusion.1", "fusion.2", "unchanged"),
        ("fusion.2", "fusion.3", "unchanged"),
    ]


def test_a_name_that_people_wrote_does_not():
    old = [kernel("pass_1", "a"), kernel("pass_2", "b")]
    assert paired(old, [kernel("pass_1", "b"), kernel("pass_2", "a")]) == [
        ("pass_1", "pass_1", "changed"),
        ("pass_2", "pass_2", "changed"),
    ]
    assert paired(old[:1], [kernel("pass_2", "a")]) == [("pass_1", "pass_2", "renamed")]
    assert [p[2] for p in paired([kernel("pass_1", "a b c d")], [kernel("pass_2", "a b c e")])] == [
        "added",
        "removed",
    ]


def test_one_copy_of_two_changing_is_a_change():
    old = [kernel("k", "a", origin=origin) for origin in ("x.o", "y.o", "z.o")]
    new = [*old[:2], kernel("k", "b", origin="z.o")]
    rows = compared(old, new, list_unchanged=True).kernels
    assert [(row.status, row.copies, row.origin) for row in rows] == [
        ("changed", 1, "z.o"),
        ("unchanged", 2, "x.o"),
    ]


def test_copies_in_one_file_may_change_order():
    old = [kernel("k", "a"), kernel("k", "b"), kernel("other", "c")]
    assert {p.status for p in pair_kernels(old, [old[1], old[0], old[2]])} == {"unchanged"}


def test_targets_pair_only_when_each_side_has_one():
    assert paired([kernel("k", "a")], [kernel("k", "a", "gfx942")]) == [("k", "k", "changed")]
    old = [kernel("k", "a"), kernel("k", "a", "gfx908")]
    assert [p[2] for p in paired(old, [kernel("k", "a"), kernel("k", "a", "gfx942")])] == [
        "added",
        "removed",
        "unchanged",
    ]


def test_scopes_keep_equal_names_apart():
    old = [kernel("k", "a", scope="test_one"), kernel("k", "b", scope="test_two")]
    new = [kernel("k", "b", scope="test_one"), kernel("k", "a", scope="test_two")]
    assert [p.status for p in pair_kernels(old, new)] == ["changed", "changed"]


def test_specialisations_pair_by_their_constants():
    def variants(*rows):
        return [kernel("k", code, origin=code, variant=(("BLOCK", b), ("warps", w))) for b, w, code in rows]

    old = variants(("64", "4", "a"), ("128", "4", "b"), ("256", "2", "c"))
    new = variants(("256", "8", "x"), ("128", "4", "y"), ("64", "4", "z"))
    assert {(p.old.origin, p.new.origin) for p in pair_kernels(old, new)} == {
        ("a", "z"),
        ("b", "y"),
        ("c", "x"),
    }


def test_a_changed_signature_pairs_and_keeps_the_old_name():
    old = [kernel(f"void fill<{kind}>({kind}*)", kind) for kind in ("float", "double", "int")]
    new = [kernel(f"void fill<{kind}>({kind}*, int)", kind + " more") for kind in ("int", "float", "double")]
    rows = compared(old, new).kernels
    assert [(row.status, row.old_name) for row in rows] == [
        ("changed", row.name.replace(", int)", ")")) for row in rows
    ]


def test_thousands_of_instances_that_gained_a_template_argument_pair():
    shapes = list(itertools.product(("float", "half"), (16, 32, 64, 128), (16, 32, 64, 128), range(70)))
    old = [kernel(f"void gemm<{t}, Tile<{m}, {n}>, {k}>({t}*)", f"a{t}{m}_{n}_{k}") for t, m, n, k in shapes]
    new = [
        kernel(f"void gemm<{t}, 64, Tile<{m}, {n}>, {k}>({t}*, int)", f"b{t}{m}_{n}_{k}")
        for t, m, n, k in shapes
    ]
    expected = {(a.name, b.name) for a, b in zip(old, new, strict=True)}
    assert {(p.old.name, p.new.name) for p in pair_kernels(old, new[::-1])} == expected


def test_no_guess_when_two_candidates_are_equally_close():
    new = [kernel("void k<2>()", "x"), kernel("void k<3>()", "y")]
    assert [p[2] for p in paired([kernel("void k<1>()", "a")], new)] == ["added", "added", "removed"]


def test_renamed_and_edited_pairs_only_if_both_name_and_body_are_alike():
    body = "a b c d e f g h"
    assert paired([kernel("blur_rows", body)], [kernel("blur_rows_fast", body + " i")])[0][2] == "changed"
    assert len(pair_kernels([kernel("blur_rows", body)], [kernel("sharpen", body + " i")])) == 2
    assert len(pair_kernels([kernel("blur_rows", body)], [kernel("blur_rows_fast", "q r s")])) == 2


KERNELS = st.lists(
    st.builds(
        kernel,
        st.sampled_from(["k", "k<1>(int)", "k<2>(int)", "other", "f.1", "f.2"]),
        st.sampled_from("abc"),
        st.sampled_from(["gfx90a", "gfx942"]),
        st.sampled_from(["x.o", "y.o"]),
        stem=st.sampled_from([None, "f"]),
    ),
    max_size=8,
)


@given(KERNELS, KERNELS)
def test_every_kernel_is_in_one_pair_and_unchanged_means_equal(old, new):
    pairs = pair_kernels(old, new)
    assert sorted(id(p.old) for p in pairs if p.old) == sorted(map(id, old))
    assert sorted(id(p.new) for p in pairs if p.new) == sorted(map(id, new))
    for p in pairs:
        if p.status in ("unchanged", "renamed"):
            assert p.old.stages[0].parts() == p.new.stages[0].parts() and p.old.target == p.new.target


@given(KERNELS, st.randoms())
def test_a_side_equals_itself_in_any_order(kernels, random):
    assert all(p.status == "unchanged" for p in pair_kernels(kernels, random.sample(kernels, len(kernels))))


def test_the_lowest_shared_stage_decides_and_the_first_difference_is_named():
    def staged(*codes):
        return [kernel("k", "", stages=tuple(map(stage, ("ttir", "ttgir", "isa"), codes)))]

    (row,) = compared(staged("a", "b", "c"), staged("a", "x", "y")).kernels
    assert (row.status, row.first_difference) == ("changed", "ttgir")
    (row,) = compared(staged("a", "b", "c"), staged("x", "b", "y")).kernels
    assert (row.first_difference, first_difference(row)) == ("isa", "same ttgir, isa differs")
    assert compared(staged("a", "b", "c"), staged("x", "y", "c")).summary.unchanged == 1
    assert compared(staged("a", "b", "c"), staged("a", "b")).summary.unchanged == 1


def test_no_stage_in_common_is_a_gap():
    comparison = compared([kernel("k", "a")], [kernel("k", "", stages=(stage("llvm", "a"),))])
    assert exit_status(comparison) == 2
    assert "the old side has isa, and the new side llvm" in comparison.gaps[0].message


def test_regressions_come_first_and_set_the_status():
    base = Resources(vgpr=32, scratch=0, occupancy=8)
    after = {
        "a_better": Resources(vgpr=24, scratch=0, occupancy=8),
        "b_more_registers": Resources(vgpr=40, scratch=0, occupancy=8),
        "c_spills": Resources(vgpr=128, scratch=16, occupancy=4),
    }
    old = [kernel(name, "a", resources=base) for name in after]
    new = [kernel(name, "b", resources=resources) for name, resources in after.items()]
    comparison = compared(old, new)
    assert [(row.name, row.regressions) for row in comparison.kernels] == [
        ("c_spills", ["scratch", "occupancy", "vgpr"]),
        ("b_more_registers", []),
        ("a_better", []),
    ]
    assert [exit_status(comparison, on) for on in ([], ["regression"], ["finding"], ["never"])] == [
        1,
        1,
        0,
        0,
    ]
    assert exit_status(compared(old[:2], new[:2]), ["regression"]) == 0


def test_launch_time_lds_is_a_change_with_the_same_code():
    old, new = ([kernel("k", "a", resources=Resources(lds=lds))] for lds in (1024, 2048))
    assert [(row.status, row.effect) for row in compared(old, new).kernels] == [("changed", "neutral")]


def test_gaps_decide_the_status_by_what_they_hide():
    def status(hides, fail_on=(), allowed=()):
        side = Snapshot(kernels=[kernel("k", "a")], gaps=[Gap("lost b.o", hides)])
        comparison = compare(side, side, Options())
        allow_gaps(comparison, allowed)
        assert comparison.complete == (hides != "kernels")
        return exit_status(comparison, fail_on)

    assert (status("kernels"), status("kernels", ["never"]), status("kernels", allowed=[r"b\.o"])) == (
        2,
        2,
        0,
    )
    assert (status("findings"), status("findings", ["finding"]), status("detail", ["finding"])) == (2, 2, 0)
    assert status("findings", ["change"]) == 0


def test_a_selection_follows_a_rename_and_must_match_something():
    old = [kernel("before", "a"), kernel("other", "b"), kernel("other", "b", "gfx942:xnack-")]
    new = [kernel("after", "a"), kernel("other", "c"), kernel("other", "d", "gfx942:xnack-")]
    assert [row.status for row in compared(old, new, selection=Selection("before")).kernels] == ["renamed"]
    assert [row.target for row in compared(old, new, selection=Selection(None, ("gfx942",))).kernels] == [
        "gfx942:xnack-"
    ]
    assert exit_status(compared(old, new, selection=Selection("typo"))) == 2


def test_a_very_large_change_gets_diffs_for_the_worst_and_says_so():
    old = [kernel(f"k{n}", "a", resources=Resources(vgpr=8)) for n in range(600)]
    new = [kernel(f"k{n}", "b", resources=Resources(vgpr=8 + n)) for n in range(600)]
    comparison = compared(old, new)
    assert [row.name for row in comparison.kernels if row.stages[0].diff] == [
        f"k{n}" for n in range(599, 579, -1)
    ]
    assert comparison.complete and "worst 20 of 600" in comparison.gaps[0].message
    assert all(row.stages[0].diff for row in compared(old, new, diffs=600).kernels)


def test_any_name_gets_its_own_folder_and_stale_diffs_go(tmp_path):
    names = ["x" * 10_000, "x" * 9_999 + "y", "../../escape", "/", "a\0b"]
    old, new = ([kernel(name, code) for name in names] for code in "ab")
    rows = compared(old, new, folder=tmp_path / "out").kernels
    assert {path.parent.parent for path in tmp_path.rglob("*.diff")} == {tmp_path / "out/kernels"}
    assert [(tmp_path / "out" / row.files / "new.isa").read_text() for row in rows] == ["b\n"] * len(names)
    assert len({row.files for row in rows}) == len(names)
    (tmp_path / "out/kernels/mine").mkdir()
    compared(old, old, folder=tmp_path / "out")
    assert [path.name for path in (tmp_path / "out/kernels").iterdir()] == ["mine"]
