// Edited source files, each with its commits and its hunks.

const LONGEST_OPEN_EDIT = 60; // lines

function editFold(edit, isOpen) {
  const diff = text(edit.diff);
  const commits = element("span", { class: "muted" }, edit.commits.map(text).join(" \u00b7 "));
  const summary = element("summary", {}, element("code", {}, text(edit.title)), commits);
  const fold = element("details", { class: "edit", open: isOpen && diff.split("\n").length <= LONGEST_OPEN_EDIT ? "" : null }, summary);
  return whenOpened(fold, () => [
    diff && sideBySide(diff),
    edit.note !== undefined && element("p", { class: "muted" }, text(edit.note)),
  ]);
}

// The first `opened` of them start open, if they are short. `more` counts those that the report does not hold.
const editList = (edits, more, opened) => [
  edits.map((edit, index) => editFold(edit, index < opened)),
  more > 0 && element("p", { class: "muted" }, `${counted(more, edits.length ? "more file" : "file")}, with no diff in this report.`),
];

// It says which files the compiler read, and does not claim that any of them is the cause.
function kernelEdits(row) {
  const edits = (row.edits ?? []).map((index) => data.sourceChanges[index]);
  const title = row.editsAreExact === false ? "Edited files that the build read" : "Edited files that its compile read";
  return [
    (row.edits || row.moreEdits) && element("div", { class: "edits" }, element("h3", {}, title), editList(edits, row.moreEdits, 2)),
    row.flags !== undefined && element("p", { class: "hint" }, text(row.flags)),
  ];
}

function fillEditSections() {
  for (const holder of document.querySelectorAll("[data-edits]")) {
    const { edits, more, opened } = holder.dataset;
    filled(holder, {}, editList(data[edits], Number(more), Number(opened)));
  }
}
