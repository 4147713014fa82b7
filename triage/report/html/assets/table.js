// The kernel table. Only a page of rows is in the document at a time, however many kernels there are.

const PAGE = 100;
const view = { sort: null, descending: false, limit: PAGE, open: null, expanded: new Map(), rows: [] };

function valueColumn(field) {
  const index = data.fields.indexOf(field);
  // In a comparison the useful order is by how far the number moved.
  const key = (row) => (row.new?.[index] ?? 0) - (row.old?.[index] ?? 0);
  const title = data.labels[field];
  return { title: title[0].toUpperCase() + title.slice(1), field, index, key, number: true };
}

const hasTimes = data.rows.some((row) => row.share);
const columns = [
  { title: "Kernel", key: (row) => text(row.label) },
  { title: "Target", key: (row) => row.target },
  ...(data.compared ? [{ title: "Status", key: statusOf }] : []),
  ...(hasTimes ? [{ title: "GPU time", key: (row) => row.share ?? 0, descending: true }] : []),
  ...fieldsInUse.map(valueColumn),
];

function matchingRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [status, target] = [byId("status").value, byId("target").value];
  const searched = (row) =>
    (row.searched ??= [row.label, row.name, row.symbol, row.oldName, row.origin].map(text).concat(row.variant, row.target).join(" ").toLowerCase());
  const rows = data.rows.filter(
    (row) =>
      (!status || row.status === status || statusOf(row) === status || (status === "regressed" && isRegression(row))) &&
      (!target || row.target === target) &&
      words.every((word) => searched(row).includes(word)),
  );
  if (!view.sort) return rows;
  const { key } = view.sort;
  const sign = view.descending ? -1 : 1;
  return rows.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
}

function groups() {
  if (!byId("grouped")?.checked) return view.rows.map((row) => [row]);
  return [...Map.groupBy(view.rows, (row) => row.group).values()];
}

function valueCell(row, { field, index }) {
  const [before, after] = [row.old?.[index], row.new?.[index]];
  if (!row.old || !row.new || before === after)
    return element("td", { class: data.compared ? "number muted" : "number" }, figure(after ?? before));
  const improved = known(before) && known(after) && field !== "code_bytes" && (field === "occupancy") === after > before;
  const style = row.regressions?.includes(field) ? "worse" : improved ? "better" : "";
  return element("td", { class: `number ${style}` }, `${figure(before)} \u2192 ${figure(after)}`);
}

function groupButton(group) {
  const number = group[0].group;
  const kernels = new Set(group.map((row) => `${row.name} ${row.variant}`)).size;
  const targets = new Set(group.map((row) => row.target)).size;
  const regressed = group.filter(isRegression).length;
  const seen = group[0].stages?.some((stage) => stage.diff !== undefined);
  const words = [
    kernels > 1 && `${counted(kernels, "kernel")} ${seen ? "with the same edit" : "with no diff and like resource changes"}`,
    targets > 1 && counted(targets, "target"),
    kernels === 1 && targets === 1 && `${group.length} copies`,
    regressed > 0 && regressed < group.length && `${figure(regressed)} regressed`,
  ];
  const expanded = view.expanded.has(number);
  const onclick = () => {
    if (expanded) view.expanded.delete(number);
    else view.expanded.set(number, PAGE);
    drawTable(`group-${number}`);
  };
  const label = `${expanded ? "\u25be" : "\u25b8"} ${words.filter(Boolean).join(", ")}`;
  return element("button", { type: "button", id: `group-${number}`, "aria-expanded": expanded, onclick }, label);
}

const wideRow = (name, ...children) => element("tr", { class: name }, element("td", { colspan: columns.length }, element("div", {}, children)));

function kernelRows(row, group) {
  const open = view.open === row;
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openKernel(open ? null : row, `kernel-${row.id}`);
  };
  const link = { class: "code", id: `kernel-${row.id}`, href: `#kernel-${row.id}`, "aria-expanded": open, onclick };
  const name = [element("a", link, text(row.label)), " ", group?.length > 1 && groupButton(group)];
  const cells = [
    element("td", {}, name, row.variant && element("small", {}, row.variant), row.signals && element("small", {}, arrows(row.signals[0][1]))),
    element("td", { class: "tight" }, row.target),
    data.compared && element("td", {}, element("span", { class: `badge ${statusOf(row)}` }, statusOf(row))),
    hasTimes && element("td", { class: "number" }, row.share ? percent(row.share) : ""),
    columns.filter((column) => column.number).map((column) => valueCell(row, column)),
  ];
  const line = element("tr", { class: `kernel ${group ? "" : "member"} ${open ? "open" : ""}` }, cells);
  return [line, open && wideRow("detail", kernelDetail(row))];
}

// The first `limit` items, and the one that a link asked for wherever it is.
const pageOf = (items, limit, isOpen) => items.filter((item, index) => index < limit || isOpen(item));

function groupRows(group) {
  const [lead, ...members] = group;
  const limit = view.expanded.get(lead.group) ?? 0;
  const onclick = () => {
    view.expanded.set(lead.group, limit + PAGE * 5);
    drawTable(`kernel-${members[limit].id}`);
  };
  const left = limit > 0 && members.length > limit && members.length - limit;
  return [
    kernelRows(lead, group),
    pageOf(members, limit, (row) => row === view.open).map((row) => kernelRows(row)),
    left && wideRow("", element("button", { type: "button", onclick }, `Show more of this group (${figure(left)} left)`)),
  ];
}

function heading(column, index) {
  const onclick = () => {
    view.descending = view.sort === column ? !view.descending : Boolean(column.number || column.descending);
    view.sort = column;
    refresh(`sort-${index}`);
  };
  const order = view.sort === column ? (view.descending ? "descending" : "ascending") : null;
  const button = element("button", { type: "button", id: `sort-${index}`, onclick }, column.title);
  return element("th", { scope: "col", class: column.number ? "number" : "", "aria-sort": order }, button);
}

// Drawing replaces the node that had the focus, so the caller names the one that gets it.
function drawTable(focus) {
  const all = groups();
  const page = pageOf(all, view.limit, (group) => group.includes(view.open));
  const none = !all.length && wideRow("muted", "No kernel matches.");
  byId("table").replaceChildren(
    element("thead", {}, element("tr", {}, columns.map(heading))),
    element("tbody", {}, page.map(groupRows), none),
  );
  byId("shown").textContent = `${figure(view.rows.length)} of ${counted(data.rows.length, "row")}`;
  byId("more").hidden = page.length === all.length;
  byId("more").textContent = `Show more (${figure(all.length - page.length)} left)`;
  if (focus) byId(focus)?.focus({ preventScroll: true });
}

function refresh(focus) {
  view.rows = matchingRows();
  view.limit = PAGE;
  drawTable(focus);
  drawPlot(view.rows);
}

function openKernel(row, focus) {
  view.open = row;
  history.replaceState(null, "", row ? `#kernel-${row.id}` : "#kernels");
  drawTable(focus);
  byId(focus)?.scrollIntoView({ block: "nearest" });
}

function fillFilter(id, all, values) {
  const choices = [...Map.groupBy(values.filter(Boolean), (value) => value)];
  const option = ([value, { length }]) => element("option", { value }, `${value} (${figure(length)})`);
  filled(byId(id), {}, [element("option", { value: "" }, all), choices.map(option)]).hidden = choices.length < 2;
}

function setUpTable() {
  fillFilter("status", "Any status", data.rows.flatMap((row) => [...new Set([isRegression(row) && "regressed", row.effect, row.status])]));
  fillFilter("target", "Any target", data.rows.map((row) => row.target).sort());
  for (const id of ["search", "status", "target", "grouped"]) byId(id)?.addEventListener("input", () => refresh());
  byId("more").addEventListener("click", () => {
    const next = groups()[view.limit][0];
    view.limit += PAGE * 5;
    drawTable(`kernel-${next.id}`);
  });
}
