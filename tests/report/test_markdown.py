import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.report.documents import HOSTILE, comparison, finding, regressed, rendered, row, with_text
from tests.report.markup import PARSER, live_markdown
from triage.model.comparison import OutsideDiff
from triage.model.document import Gap


def test_a_comment_leads_with_the_verdict_and_the_regressions():
    text = rendered(comparison([row(), regressed()], 3, findings=[finding(status="new")]), "markdown")
    assert text.startswith("## 2 of 5 kernels changed, 1 regressed, 1 new warning\n")
    assert text.index("occupancy 8 → 4") < text.index("hipFree(p);") < text.index("+v_sub_f32")
    assert "Cut to fit" not in text


@pytest.mark.parametrize("filler", ["x", "<", "😀"])
def test_it_fits_in_a_comment_and_says_what_it_cut(filler):
    long = [f"{n}{filler * 400}" for n in range(400)]
    document = comparison(
        [regressed(name, causes=[name]) for name in long] + [row(name + "b") for name in long],
        gaps=[Gap(name, "detail") for name in long],
        findings=[finding(name, status=status) for name in long for status in ("new", "fixed")],
        outside_kernels=[OutsideDiff(name=name, diff=f"+{name}\n" * 99) for name in long],
    )
    text = rendered(document, "markdown")
    assert 30_000 < len(text.encode()) < 65_536
    assert text.count("Cut to fit") == text.count("### ") - 1 == 7  # the dropped results take one line
    assert live_markdown(text) == []


def test_hostile_text_stays_text():
    for document in with_text(HOSTILE):
        assert live_markdown(rendered(document, "markdown")) == []


@given(
    st.lists(st.sampled_from([*"`|\\\n *_~[]()<>#@!-&1a", "```", "://", "www."]), max_size=12).map("".join)
)
@settings(max_examples=25)
def test_no_text_changes_the_structure(text):
    def structure(text):
        reports = [rendered(document, "markdown") for document in with_text(f"{text}x")]
        assert live_markdown("\n".join(reports)) == []
        return [token.type for report in reports for token in PARSER.parse(report)]

    assert structure(text) == structure("plain")
