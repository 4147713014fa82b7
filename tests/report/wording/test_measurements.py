"""The plot and the words for what --measure found."""

import re

import pytest

from tests.report.documents import rendered
from triage.model.bisection import Bisection, Step
from triage.model.comparison import Comparison
from triage.model.measurement import Measurement, Slowdown

HOSTILE = "<script>alert(1)</script> | \x1b[2J"


def measurement(**fields):
    usual = {
        "good": 100,
        "bad": 108,
        "change": 0.08,
        "runs": 40,
        "interval": (0.061, 0.099),
        "confidence": 0.99,
    }
    return Measurement(**usual | {"effect": "worse", "detectable": 0.03, "unit": "ms"} | fields)


def bisection():
    def step(commit, position, samples):
        return Step(
            commit=commit * 40,
            verdict="bad",
            cached=False,
            subject=HOSTILE,
            position=position,
            samples=samples,
        )

    slowdown = Slowdown(
        commit="c" * 40, subject=HOSTILE, change=0.08, interval=(0.05, 0.11), share=1, confirmed=True
    )
    steps = [step("c", 2, [107, 108, 108, 109, 900]), step("a", 0, [99, 100, 101]), step("b", 1, [])]
    return Bisection(
        culprit="c" * 40, steps=steps, measurement=measurement(source=HOSTILE), slowdowns=[slowdown]
    )


def test_the_terminal_plot_follows_history_and_leaves_room_despite_an_outlier():
    [(first, fast), (second, slow)] = re.findall(
        r"^(. \w{12}) +\d+ ms \[(.*)\]$", rendered(bisection(), "text"), re.M
    )
    assert (first, second) == ("  " + "a" * 12, "* " + "c" * 12)
    assert slow.index("|") - fast.index("|") > len(slow) / 2 and slow.endswith(">")


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_every_format_gives_the_interval_and_keeps_text_as_text(form):
    text = rendered(bisection(), form)
    assert "+8.0% (99% interval +6.1% to +9.9%)" in text and "confirmed by fresh runs" in text
    assert "\x1b" not in text and (form == "text" or "<script>alert" not in text)


def test_the_page_draws_every_sample_inside_the_plot():
    page = rendered(bisection(), "html")
    places = [float(each) for each in re.findall(r'<circle[^>]* cx="([\d.-]+)%"', page)]
    assert len(places) == 8 and all(0 < each < 100 for each in places)
    assert page.count('class="outlier"') == 1


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_comparison_says_what_it_could_have_shown(form):
    samples = {"good_samples": [100.0] * 10, "bad_samples": [100.0] * 10}
    text = rendered(Comparison(measurement=measurement(effect="none", **samples)), form)
    assert "a change of about 3.0% or more" in " ".join(text.split())
