// Links, keys and the theme; and the start.

function followLink() {
  const id = location.hash.slice(1);
  const row = data.rows.find((each) => id === `kernel-${each.id}`);
  if (row) {
    if (!view.rows.includes(row)) for (const filter of ["search", "status", "target"]) byId(filter).value = "";
    view.open = row;
    refresh(id);
    byId(id).scrollIntoView({ block: "start" });
  } else if (byId(id)?.matches("details")) byId(id).open = true;
}

function moveAmongKernels(step) {
  const links = [...document.querySelectorAll(".kernel a")];
  const here = links.indexOf(document.activeElement.closest(".kernel")?.querySelector("a") ?? byId(`kernel-${view.open?.id}`));
  const inTable = byId("table").contains(document.activeElement);
  links[inTable ? here + step : Math.max(here, 0)]?.focus();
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
  Escape: () => view.open && openKernel(null, `kernel-${view.open.id}`),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("search") && event.key === "Enter") document.querySelector(".kernel a")?.focus();
  else if (event.target.matches("#search, select") || !KEYS[event.key]) return;
  else if (event.key.startsWith("Arrow") && !(view.open && byId("table").contains(event.target))) return;
  else KEYS[event.key]();
  event.preventDefault();
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});

for (const unit of document.querySelectorAll("[data-outside]")) {
  const diff = text(data.outside[unit.dataset.outside]);
  const fill = () => filled(unit, {}, [diff ? sideBySide(diff) : element("p", { class: "muted" }, "No diff was made.")]);
  if (unit.open) fill();
  else unit.addEventListener("toggle", fill, { once: true });
}

if (data.rows.length) {
  setUpPlot();
  setUpTable();
  view.open = data.compared ? data.rows[0] : null;
  refresh();
  byId("metric").addEventListener("input", () => drawPlot(view.rows));
  addEventListener("resize", () => drawPlot(view.rows));
  addEventListener("keydown", onKey);
}
addEventListener("hashchange", followLink);
followLink();
