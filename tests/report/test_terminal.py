import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from tests.report.documents import HOSTILE, LEAN, comparison, finding, regressed, rendered, row, with_text
from tests.support.command import run
from triage.model.bisection import Bisection, Step, Submodule
from triage.model.comparison import Inventory, InventoryRow, OutsideDiff, StageDiff
from triage.model.document import Gap
from triage.model.finding import Call, DroppedResults, Findings
from triage.report import escaping
from triage.report.formats import FORMATS, render
from triage.report.terminal.wrapping import wrap_code


def words(document):
    return " ".join(rendered(document).split())


def in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


def test_the_first_screen():
    rows = [row(f"k{n}", edit="one") for n in range(24)] + [regressed(f"slow{n}") for n in range(3)]
    gaps = [Gap("no disassembler", "detail")]
    document = comparison(rows, 53, gaps, findings=[finding(status="new")], output="out")
    assert in_order(
        words(document),
        "old aaaaaaaaaaaa (main) Add a stencil new bbbbbbbbbbbb (fix) Tidy compiler clang 15 targets gfx90a",
        "27 of 80 kernels changed, 3 regressed, 1 new warning",
        "Regressions slow0 occupancy 8 -> 4 (limited by VGPRs), VGPR spills 0 -> 12",
        "New warnings src/run.hip:7",
        "no disassembler",
        "k0 occupancy 8 same resources and 23 more kernels with the same edit",
        "Report: out/report.html Diffs: out",
    )
    assert max(map(len, rendered(document).splitlines())) <= 80


def test_one_kernel_on_seven_targets_takes_one_row():
    rows = [row("stencil(float*)", target=f"gfx{n}") for n in range(6)] + [regressed(target="gfx942")]
    text = words(comparison(rows, output="out"))
    assert text.count("stencil(float*)") == 1
    assert "[7 targets]" in text and "(on gfx942; 1 of 7 regressed)" in text


def test_kernels_without_a_diff_are_not_said_to_share_an_edit():
    document = comparison([row(f"k{n}", edit="resources", stages=[]) for n in range(40)])
    for format in ("text", "markdown"):
        assert "and 39 more kernels with no diff" in rendered(document, format)


def test_what_holds_for_every_kernel_is_said_once():
    rows = [row(f"k{n}", only="scheduling", causes=[f"table t{n}"]) for n in range(3)]
    text = words(comparison(rows))
    assert text.count("scheduling only") == 1 and "k2 occupancy 8 changed: table t2" in text


def test_kernels_that_a_gap_may_hide_are_not_plainly_removed():
    document = comparison([row(status="removed", new=None)], 0, [Gap("truncated", "kernels")])
    assert "Removed kernels, or hidden by a gap" in rendered(document)


def test_names_and_numbers_wrap_between_their_parts():
    name = "generate<unsigned int, uniform<unsigned int, 4>>(philox_engine, ...)  [7 targets]"
    assert wrap_code(name, 56, 2, 2) == [
        "  generate<unsigned int, uniform<unsigned int, 4>>",
        "    (philox_engine, ...)  [7 targets]",
    ]
    assert wrap_code("VGPRs 1 -> 2, code bytes 3 -> 4", 24, 0, 0) == ["VGPRs 1 -> 2,", "code bytes 3 -> 4"]


@given(st.text("ab <>(),;-", max_size=300))
def test_wrapping_fits_and_loses_nothing(text):
    lines = wrap_code(text, 40, 6, 4)
    assert all(len(line) <= 40 or " " not in line.strip() for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("unchanged", [0, 5])
def test_an_incomplete_report_never_says_no_changes(format, unchanged):
    text = rendered(comparison([], unchanged, [Gap("the build failed", "kernels")]), format)
    assert "no change" not in text.lower() and "the build failed" in text


def test_equal_code_that_is_not_read_is_said_to_have_the_same_bytes():
    same, differing = comparison([], 0), comparison([], 0, [Gap("its bytes differ", "change")])
    same.unread_formats = differing.unread_formats = ["SPIR-V"]
    assert "No changes: the GPU code, which triage does not read, has the same bytes" in rendered(same)
    assert "No changes" not in rendered(differing)


def test_verdicts():
    assert "No changes in 5 kernels (device code only)\n" in rendered(comparison([], 5))
    assert "warnings not fully checked" in rendered(comparison([], 5, [Gap("-w", "findings")]))
    assert "Incomplete: 1 of 1 kernel changed" in rendered(comparison([row()], 0, [Gap("cut", "kernels")]))
    launch = OutsideDiff(name="main", diff="-a\n+b")
    assert "0 of 5 kernels changed, 1 change outside kernels" in rendered(
        comparison([], 5, outside_kernels=[launch])
    )


def test_stages_variants_and_kinds_of_change_are_named():
    stages = [StageDiff(name=name, differs=name != "ttir") for name in ("ttir", "ttgir", "asm")]
    changed = row(
        stages=stages, variant={"BLOCK": "64", "num_warps": "8"}, only="scheduling", causes=["table t"]
    )
    changed.old_variant = {"BLOCK": "64", "num_warps": "4"}
    changed.first_difference = "ttgir"
    expected = "num_warps=4 -> 8; same ttir, ttgir differs; scheduling only; changed: table t"
    assert expected in words(comparison([changed]))
    assert "BLOCK" not in words(comparison([changed]))


def test_specialisations_are_named_by_the_constants_that_differ():
    rows = [row("attend", variant={"BLOCK": block, "num_warps": "4"}) for block in ("64", "128")]
    text = words(comparison(rows))
    assert in_order(text, "attend (BLOCK=64)", "attend (BLOCK=128)") and "num_warps" not in text


def test_an_ascii_terminal_gets_plain_quotes():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    render(Findings(findings=[finding("unused \u2018é\u2019")]), "text", stream)
    assert b"unused '\\xe9'" in stream.buffer.getvalue()


def test_unsaved_diffs_are_shown_with_the_difference_in_view():
    stage = StageDiff(
        name="llvm", differs=True, diff=f"-{'a, ' * 99}OLD{'b' * 99}\n+{'a, ' * 99}NEW{'b' * 99}"
    )
    text = rendered(comparison([row(stages=[stage])]))
    assert in_order(text, "OLD", "NEW", "-o DIR")


def test_long_lists_are_cut_unless_all_was_asked():
    document = comparison([regressed(f"k{n}") for n in range(30)], output="out")
    assert "... and 20 more" in rendered(document) and "k29" not in rendered(document)
    document.command = ["triage", "diff", "--all"]
    assert "k29" not in rendered(document)
    assert "k29" in rendered(document, show_all=True)


def test_the_stage_and_the_part_are_named_only_where_they_tell_something():
    stages = [StageDiff(name=name, differs=True) for name in ("llvm", "isa")]
    usual = words(comparison([row(stages=stages, first_difference="llvm", causes=["body", "attributes"])]))
    assert "differs" not in usual and "changed:" not in usual
    assert "changed: attributes" in words(comparison([row(causes=["attributes"])]))


def test_a_target_without_agprs_has_lost_none():
    old = structs.replace(LEAN, agpr=0, vgpr=60)
    text = words(comparison([row(old=old, old_target="gfx90a", target="gfx1030")]))
    assert "VGPRs 60 -> 64" in text and "AGPRs" not in text


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize(
    ("categories", "line"),
    [
        (["nodiscard"], "Also: 1 existing warning (nodiscard)"),
        (["nodiscard", "nodiscard", "compiler"], "Also: 3 existing warnings (2 nodiscard)"),
    ],
)
def test_old_findings_get_one_line(format, categories, line):
    old = [finding(str(n), category=each, status="existing") for n, each in enumerate(categories)]
    dropped = [DroppedResults(dropped_type="hipError_t", callee="hipFree", files={"a.hip": 2})]
    text = rendered(comparison([row()], findings=old, nodiscard=dropped), format)
    assert in_order(text, "scale(float*)", line) and "hipFree" not in text


def test_a_bisection_gives_a_reason_once():
    steps = [Step(commit=digit * 40, verdict="bad", cached=False, reason="gemm spills") for digit in "123"]
    assert words(Bisection(steps=steps, culprit="3" * 40)).count("gemm spills") == 1


def test_a_long_name_is_never_split():
    name = "triton_poi_fused_" + "add_mul_" * 20
    assert name in rendered(comparison([], 1, [Gap(f"cannot read {name}", "detail")]))
    assert wrap_code(f"{name} (BLOCK=4)", 40, 0, 2)[0] == name


def test_findings_show_groups_hints_stacks_calls_and_what_was_ignored():
    crash = finding(
        "SIGSEGV", category="crash", severity="error", stack=["store", "main"], hint="Check the index."
    )
    dropped = [
        DroppedResults(dropped_type="hipError_t", callee="hipFree", files={"a.hip": 30, "b.hip": 10}),
        DroppedResults(dropped_type="hipError_t", callee="hipMemset", files={"a.hip": 1}),
    ]
    call = Call(library="rocBLAS", function="sgemm", arguments={"m": "64"}, count=3, status="changed")
    call.old_arguments = {"m": "32"}
    assert in_order(
        words(Findings(findings=[finding(), crash], nodiscard=dropped, calls=[call], ignored=2)),
        "1 crash, 1 warning, 1 call differs, 2 ignored",
        "store main next: Check the index.",
        "hipError_t: 41 in 2 files - hipFree: 40 in a.hip (30), b.hip (10)",
        "3 x rocBLAS sgemm [changed] m=32 -> 64",
    )


def test_a_bisection_ends_with_the_culprit_its_effect_and_the_command():
    document = Bisection(
        culprit="c" * 40,
        subject="Bump LLVM",
        steps=[Step(commit="e" * 40, verdict="skip", cached=False, reason="it does not build")],
        submodule=Submodule(path="llvm", culprit="d" * 40, subject="Unroll more"),
        comparison=comparison([regressed()]),
        reproduce=["triage", "compare", "--kernel", "a|b"],
    )
    text = words(document)
    assert in_order(
        text, "it does not build", "Culprit: cccccccccccc Bump LLVM", "Inside llvm", "1 regressed"
    )
    assert text.endswith("triage compare --kernel 'a|b'")


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_code_gets_out(format):
    for document in with_text(HOSTILE + "\udcff"):
        assert not set(rendered(document, format)) & set("\x1b\x07\x9b\r\udcff")


@pytest.mark.parametrize("argument", [HOSTILE, "", "a b", "it's", "é\n7", "$HOME", "\udcff"])
def test_printed_commands_mean_what_was_run(argument):
    printed = escaping.shell(["printf", "%s", argument])
    assert printed.isprintable()
    assert run("bash", "-c", f"{printed} | od -An -v -tx1").split() == os.fsencode(argument).hex(" ").split()


def test_a_large_inventory_is_whole_json_and_a_line_a_kernel():
    inventory = Inventory(
        kernels=[InventoryRow(f"k{n}", f"k{n}", "gfx90a", "a.so", LEAN) for n in range(4001)]
    )
    document = json.loads(rendered(inventory, "json"))
    assert (document["kind"], document["schema"], len(document["kernels"])) == ("inventory", 1, 4001)
    assert rendered(inventory).splitlines()[4001].split() == [
        "gfx90a",
        "64",
        "20",
        "0",
        "0",
        "8",
        "400",
        "k4000",
    ]
