"""Documents and questions that the browser tests share."""

from tests.report.documents import DIFF, comparison, finding, regressed, row
from triage.model.comparison import OutsideDiff, StageDiff


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def sample():
    stages = [StageDiff(name="ttir", differs=False), *row().stages]
    rows = [regressed(stages=stages), row("blur", target="gfx942"), row("axpy", status="added", old=None)]
    return comparison(
        rows, 7, findings=[finding(status="new")], outside_kernels=[OutsideDiff(name="main", diff=DIFF)]
    )


def many(number, **fields):
    return comparison([row(f"k{n}", **fields) for n in range(number)])


def is_in_view(page, selector):
    """Whether the element's middle is in the window, with nothing on top of it."""
    return page.locator(selector).first.evaluate(
        """node => {
            const box = node.getClientRects()[0];
            return node.contains(document.elementFromPoint(box.x + 4, box.y + box.height / 2));
        }"""
    )
