"""One kernel on several targets, and the source lines of its diff."""

from msgspec.structs import replace

from tests.report.documents import DIFF, LEAN, regressed, row
from triage.model.comparison import StageDiff
from triage.report.wording import changes


def test_targets_that_fared_otherwise_are_not_listed_as_regressed():
    others = [row("k()", target=target, effect="neutral") for target in ("gfx906", "gfx908", "gfx1100")]
    rows = [*others, regressed("k()", effect="worse"), row("k()", target="gfx942", effect="better")]
    [change] = changes.by_kernel(rows)
    assert change.targets().split("; ") == ["gfx90a", "neutral on 3 targets", "better on gfx942"]


def test_a_change_of_resources_on_one_target_is_not_hidden_by_another():
    [change] = changes.by_kernel([row(), row(target="gfx942", new=replace(LEAN, sgpr=90))])
    assert change.resource_summary() == "SGPRs 20 -> 90 (on gfx942)"


def test_a_source_line_is_named_from_the_top_of_the_repository():
    stage = StageDiff(name="isa", differs=True, diff=DIFF, new_locations={5: "$SOURCE/src/a.hip:3"})
    assert "+v_sub_f32 v1, v2, v3  ; src/a.hip:3" in changes.located_lines(stage)
