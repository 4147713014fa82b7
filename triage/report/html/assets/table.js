// The kernel table. Only a page of rows is in the document at a time, however many kernels there are.

const PAGE = 100;
const LARGER_PAGE = 500;
// `cursor` is the row that the keyboard is on, and `expanded` says how many rows of each open group are drawn.
const table = { rows: [], limit: PAGE, expanded: new Map(), cursor: null };
const openRow = () => rowsById.get(view.kernel);
const linkOf = (row) => byId(KERNEL_ANCHOR + row.id);

function valueColumn(field) {
  const index = data.fields.indexOf(field);
  // In a comparison the useful order is by how far the number moved.
  const key = (row) => (row.new?.[index] ?? 0) - (row.old?.[index] ?? 0);
  const title = data.labels[field];
  return { id: field, title: title[0].toUpperCase() + title.slice(1), field, index, key, number: true };
}

// From the worst to the least interesting.
const STATUSES = ["worse", "regressed", "mixed", "changed", "added", "removed", "neutral", "better", "renamed", "unchanged"];
const hasTimes = data.rows.some((row) => row.share);
const columns = [
  { id: "kernel", title: "Kernel", key: (row) => text(row.label) },
  { id: "target", title: "Target", key: (row) => row.target },
  ...(data.compared ? [{ id: "status", title: "Status", key: (row) => STATUSES.indexOf(statusOf(row)) }] : []),
  ...(hasTimes ? [{ id: "time", title: "GPU time", key: (row) => row.share ?? 0, number: true }] : []),
  ...fieldsInUse.map(valueColumn),
];

// The view's `sort` is a column's id, after a minus if the largest comes first.
function chosenOrder() {
  const sign = view.sort.startsWith("-") ? -1 : 1;
  const key = columns.find((column) => column.id === view.sort.replace("-", ""))?.key;
  return key && ((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
}

function groups() {
  if (!data.compared || view.grouped === "no") return table.rows.map((row) => [row]);
  return [...Map.groupBy(table.rows, (row) => row.group).values()];
}

function valueCell(row, { field, index }) {
  const [before, after] = [row.old?.[index], row.new?.[index]];
  const hasMoved = known(before) && known(after) && before !== after;
  const style = row.marks?.[field] ?? (data.compared && !hasMoved ? "muted" : "");
  const value = row.new ? after : before;
  return element("td", { class: `number ${style}` }, hasMoved && `${figure(before)} \u2192 `, known(value) ? figure(value) : "\u2013");
}

function groupButton(group) {
  const number = group[0].group;
  const kernels = new Set(group.map((row) => `${row.name} ${row.variant}`)).size;
  const targets = new Set(group.map((row) => row.target)).size;
  const regressed = group.filter(isRegression).length;
  const seen = group[0].stages?.some((stage) => stage.diff !== undefined);
  const words = [
    kernels > 1 && `${counted(kernels, "kernel")} ${seen ? "with the same edit" : "with no diff and similar resource changes"}`,
    targets > 1 && counted(targets, "target"),
    kernels === 1 && targets === 1 && `${group.length} copies`,
    regressed > 0 && regressed < group.length && `${figure(regressed)} regressed`,
  ];
  const expanded = table.expanded.has(number);
  const onclick = () => {
    if (expanded) table.expanded.delete(number);
    else table.expanded.set(number, PAGE);
    drawTable(`group-${number}`);
  };
  const label = `${expanded ? "\u25be" : "\u25b8"} ${words.filter(Boolean).join(", ")}`;
  return element("button", { type: "button", id: `group-${number}`, "aria-expanded": expanded, onclick }, label);
}

const wideRow = (name, ...children) => element("tr", { class: name }, element("td", { colspan: columns.length }, element("div", {}, children)));

function kernelRows(row, group) {
  const open = openRow() === row;
  const onclick = (event) => {
    if (opensElsewhere(event)) return;
    event.preventDefault();
    toggleKernel(row);
  };
  const href = addressOf({ ...view, kernel: row.id, stage: "", section: "" });
  const link = { class: "code", id: KERNEL_ANCHOR + row.id, href, "aria-expanded": open, onclick };
  const name = [element("a", link, text(row.label)), " ", group?.length > 1 && groupButton(group)];
  const signal = !open && row.signals && element("small", {}, arrows(row.signals[0][1]));
  const cells = [
    element("td", {}, name, row.variant && element("small", {}, arrows(row.variant)), signal),
    element("td", { class: "tight" }, arrows(row.target)),
    data.compared && element("td", {}, element("span", { class: `badge ${statusOf(row)}` }, statusOf(row))),
    hasTimes && element("td", { class: "number" }, row.share ? percent(row.share) : "", row.measured && element("small", {}, row.measured)),
    columns.filter((column) => column.field).map((column) => valueCell(row, column)),
  ];
  const line = element("tr", { class: `kernel ${group ? "" : "member"} ${open ? "open" : ""}` }, cells);
  return [line, open && wideRow("detail", detailOf(row).node)];
}

// The open row, and the one that the keyboard is on, are drawn however far down they are.
const isPinned = (row) => row.id === view.kernel || row === table.cursor;
const pageOf = (items, limit, isKept) => items.filter((item, index) => index < limit || isKept(item));

function groupRows(group) {
  const [lead, ...members] = group;
  const limit = table.expanded.get(lead.group) ?? 0;
  const onclick = () => {
    table.expanded.set(lead.group, limit + LARGER_PAGE);
    drawTable(KERNEL_ANCHOR + members[limit].id);
  };
  const left = limit > 0 && members.length > limit && members.length - limit;
  return [
    kernelRows(lead, group),
    pageOf(members, limit, isPinned).map((row) => kernelRows(row)),
    left && wideRow("", element("button", { type: "button", onclick }, `Show more of this group (${figure(left)} left)`)),
  ];
}

function heading(column) {
  const order = view.sort === column.id ? "ascending" : view.sort === `-${column.id}` ? "descending" : null;
  const onclick = () => {
    const descending = order ? order === "ascending" : column.number;
    changeView({ sort: `${descending ? "-" : ""}${column.id}`, section: "" });
    refresh(`sort-${column.id}`);
  };
  const button = element("button", { type: "button", id: `sort-${column.id}`, onclick }, column.title);
  return element("th", { scope: "col", class: column.number ? "number" : "", "aria-sort": order }, button);
}

// Headings stick to the window by CSS, but CSS cannot do that from inside a box that scrolls sideways.
function pinHeadings() {
  const box = byId("table").parentElement;
  const isTooWide = box.classList.toggle("scroll", byId("table").offsetWidth > box.clientWidth);
  const { top, height } = byId("table").getBoundingClientRect();
  const head = byId("table").tHead;
  head.style.translate = isTooWide ? `0 ${Math.max(Math.min(-top, height - head.offsetHeight), 0)}px` : "";
}

// Drawing replaces the node that had the focus, so the caller names the one that gets it.
function drawTable(focus) {
  const all = groups();
  const page = pageOf(all, table.limit, (group) => group.some(isPinned));
  const none = !all.length && wideRow("muted", whyNothingMatches());
  keepingScroll(() => {
    byId("table").replaceChildren(
      element("thead", {}, element("tr", {}, columns.map(heading))),
      element("tbody", {}, page.map(groupRows), none),
    );
    details.get(openRow())?.stages?.showStage();
  });
  const unlisted = data.unlisted ? `; ${figure(data.unlisted)} unchanged not listed` : "";
  byId("shown").textContent = `${figure(table.rows.length)} of ${counted(data.rows.length, "row")}${unlisted}`;
  byId("more").hidden = page.length === all.length;
  byId("more").textContent = `Show more (${figure(all.length - page.length)} left)`;
  pinHeadings();
  if (focus) byId(focus)?.focus({ preventScroll: true });
}

// Makes the controls, the table and the plot show the view.
function refresh(focus) {
  for (const id of ["status", "target"]) {
    // A link can come from another report, whose choices differ.
    if (![...byId(id).options].some((option) => option.value === view[id])) view[id] = "";
    byId(id).value = view[id];
  }
  if (byId("search").value !== view.search) byId("search").value = view.search;
  if (data.compared) byId("grouped").checked = view.grouped !== "no";
  Object.assign(table, { rows: matchingRows(chosenOrder()), limit: PAGE, cursor: null });
  drawTable(focus);
  drawPlot(table.rows);
}

// The row stays where it was in the window, unless it must move up to show what opened under it.
function toggleKernel(row) {
  const before = linkOf(row)?.getBoundingClientRect().top ?? 0;
  table.cursor = row;
  changeView({ kernel: row === openRow() ? "" : row.id, stage: "", section: "" });
  showNotice();
  drawTable(KERNEL_ANCHOR + row.id);
  const line = linkOf(row)?.closest("tr");
  if (!line) return;
  scrollBy(0, linkOf(row).getBoundingClientRect().top - before);
  const last = row === openRow() ? line.nextSibling : line;
  const roomAbove = line.getBoundingClientRect().top - byId("table").tHead.offsetHeight;
  scrollBy(0, Math.min(Math.max(last.getBoundingClientRect().bottom - innerHeight, 0), roomAbove));
}

// Moves the focus to the next or previous row, and draws more rows when it runs out of them.
function moveAmongKernels(step) {
  const places = groups().flatMap((group, groupIndex) =>
    group
      .map((row, index) => ({ row, groupIndex, index }))
      .filter(({ row, index }) => index === 0 || table.expanded.has(row.group) || isPinned(row)),
  );
  const focused = document.activeElement.closest(".kernel")?.querySelector("a")?.id.slice(KERNEL_ANCHOR.length);
  const here = places.findIndex(({ row }) => row.id === (focused ?? view.kernel));
  const place = places[byId("table").contains(document.activeElement) ? here + step : Math.max(here, 0)];
  if (!place) return;
  const { row, groupIndex, index } = place;
  if (!linkOf(row)) {
    if (groupIndex === table.limit) table.limit += PAGE;
    if (index - 1 === table.expanded.get(row.group)) table.expanded.set(row.group, index - 1 + PAGE);
    table.cursor = row;
    drawTable();
  }
  linkOf(row).focus();
}

function fillFilter(id, all, values, order) {
  const choices = [...Map.groupBy(values.filter(Boolean), (value) => value)].sort(([a], [b]) => order(a, b));
  const option = ([value, { length }]) => element("option", { value }, `${value} (${figure(length)})`);
  filled(byId(id), {}, [element("option", { value: "" }, all), choices.map(option)]).hidden = choices.length < 2;
}

function setUpTable() {
  fillFilter("status", "Any status", data.rows.flatMap(statusesOf), (a, b) => STATUSES.indexOf(a) - STATUSES.indexOf(b));
  fillFilter("target", "Any target", data.rows.flatMap(targetsOf), (a, b) => a.localeCompare(b));
  let isTyping = false;
  const onInput = ({ target: control }) => {
    const value = control.id === "grouped" ? (control.checked ? "yes" : "no") : control.value;
    changeView({ [control.id]: value, section: "" }, { minor: isTyping && control.id === "search" });
    isTyping = control.id === "search";
    refresh();
  };
  for (const id of ["search", "status", "target", "grouped"]) byId(id)?.addEventListener("input", onInput);
  byId("search").addEventListener("blur", () => (isTyping = false));
  byId("more").addEventListener("click", () => {
    const [next] = groups()[table.limit];
    table.limit += LARGER_PAGE;
    drawTable(KERNEL_ANCHOR + next.id);
  });
  for (const event of ["scroll", "resize"]) addEventListener(event, pinHeadings);
}
