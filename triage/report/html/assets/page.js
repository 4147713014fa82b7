// Links, keys and the theme; and the start.

const hasKernels = data.rows.length > 0;

function showNotice() {
  const isMissing = view.kernel && !openRow();
  byId("notice").hidden = !isMissing;
  byId("notice").textContent = isMissing ? `The link is to a kernel that this report does not list.${unlistedNote() || ""}` : "";
}

function scrollToView() {
  // The open kernel has no row while the search leaves it out.
  const wanted = view.section ? byId(view.section) : (byId(KERNEL_ANCHOR + view.kernel) ?? byId("kernels"));
  const place = byId("notice").hidden ? wanted : byId("notice");
  for (let fold = place?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  place?.scrollIntoView({ block: "start" });
  place?.focus({ preventScroll: true });
}

// Shows the view that the address describes.
function restoreView() {
  readAddress();
  if (hasKernels) refresh();
  showNotice();
  if (location.hash) scrollToView();
  else scrollTo(0, 0);
}

// Goes to a kernel or a section. It works even if the address is already there, which a plain link does not.
function goTo(anchor) {
  const row = rowsById.get(anchor.slice(KERNEL_ANCHOR.length));
  if (row) {
    const unfiltered = table.rows.includes(row) ? {} : { search: "", status: "", target: "" };
    changeView({ ...unfiltered, kernel: row.id, stage: row === openRow() ? view.stage : "", section: "" });
    refresh();
  } else changeView({ section: anchor, kernel: openRow()?.id ?? "" });
  showNotice();
  scrollToView();
}

function onClick(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.defaultPrevented || opensElsewhere(event)) return;
  event.preventDefault();
  goTo(link.hash.slice(1));
}

function moveAmongStages(step) {
  const tabs = [...document.querySelectorAll('[role="tab"]')];
  const here = tabs.findIndex((tab) => tab.getAttribute("aria-selected") === "true");
  const next = tabs.at((here + step) % tabs.length);
  next?.click();
  next?.focus();
}

const KEYS = {
  "/": () => byId("search").focus(),
  j: () => moveAmongKernels(1),
  k: () => moveAmongKernels(-1),
  ArrowRight: () => moveAmongStages(1),
  ArrowLeft: () => moveAmongStages(-1),
  Escape: () => openRow() && toggleKernel(openRow()),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("search") && event.key === "Enter") document.querySelector(".kernel a")?.focus();
  else if (event.target.matches("#search, select") || !KEYS[event.key]) return;
  else if (event.key.startsWith("Arrow") && !(openRow() && byId("table").contains(event.target))) return;
  else KEYS[event.key]();
  event.preventDefault();
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});

for (const fold of document.querySelectorAll("[data-diff]")) {
  const diff = text(data.diffs[fold.dataset.diff]);
  whenOpened(fold, () => (diff ? sideBySide(diff) : element("p", { class: "muted" }, "No diff was made.")));
}
fillEditSections();
for (const command of document.querySelectorAll(".command > code")) command.after(copyButton(command));

if (hasKernels) {
  setUpPlot();
  setUpTable();
  addEventListener("keydown", onKey);
}
history.scrollRestoration = "manual";
addEventListener("click", onClick);
addEventListener("popstate", restoreView);
restoreView();
