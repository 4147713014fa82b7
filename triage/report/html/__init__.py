"""Renders a document as one self-contained HTML file."""

import base64
import hashlib
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup

from triage.compare.logs.findings import group_nodiscard
from triage.model.document import Document
from triage.report import contents, escaping, json_text
from triage.report.causes import problems
from triage.report.html import listings
from triage.report.html.data import page_data, row_keys
from triage.report.short_names import ShortNames
from triage.report.wording import (
    bisections,
    changes,
    comparisons,
    effects,
    explanations,
    logs,
    measurements,
    overview,
    reductions,
    source_changes,
)
from triage.text.counting import count

SCRIPTS = ("dom", "address", "search", "diff", "edits", "detail", "plot", "table", "page")
REGRESSIONS_SHOWN = 4
# The browser runs only our style and script, and fetches nothing, whatever else got into the page.
POLICY = "default-src 'none'; style-src '{style}'; script-src '{script}'; img-src data:"


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _escaped(value: object) -> object:
    return escaping.block(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _regressions(document: Document) -> list[tuple[str, changes.KernelChange]]:
    """Return the worst regressions, each with the anchor of its row."""
    comparison = contents.comparison_of(document)
    if not comparison or not comparison.summary.regressed:
        return []
    keys = row_keys(comparison.kernels)
    worst = changes.by_kernel(comparison.kernels)[:REGRESSIONS_SHOWN]
    return [(keys[id(change.worst)], change) for change in worst if change.regressed]


def render(document: Document) -> str:
    """Return the page, with its style, scripts and data inside it."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["arrows"] = lambda text: text.replace(" -> ", "\u00a0\u2192\u00a0")
    data = page_data(document)
    style = _asset("style.css")
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    return environment.get_template("page.html").render(
        document=document,
        kind=type(document).__name__.lower(),
        comparison=contents.comparison_of(document),
        explanation=contents.explanation_of(document),
        explanations=explanations,
        listings=listings,
        reductions=reductions,
        findings=contents.findings_of(document),
        group_nodiscard=group_nodiscard,
        gaps=overview.gap_lines(contents.gaps_of(document)),
        regressions=_regressions(document),
        has_kernels=bool(data["rows"]),
        overview=overview,
        bisections=bisections,
        comparisons=comparisons,
        logs=logs,
        effects=effects,
        measurements=measurements,
        source_changes=source_changes,
        count=count,
        problems=problems,
        shell=escaping.shell,
        short_names=ShortNames,
        version=version("gpu-triage"),
        policy=POLICY.format(style=_digest(style), script=_digest(script)),
        style=Markup(style),
        script=Markup(script),
        data=Markup(json_text.encode(data).decode().replace("<", "\\u003c")),
    )
