// What opens under a kernel: its names, its instruction mix, and a tab for each stage.

function kernelFacts(row) {
  const name = text(row.name);
  const facts = [
    ["name", name !== text(row.label) && name, "code"],
    ["was", text(row.oldName), "code"],
    ["symbol", text(row.symbol) !== name && text(row.symbol), "code"],
    ["in", text(row.origin)],
    ["occupancy limited by", row.limit],
    ["headroom", row.headroom],
    ["time", row.timing && arrows(row.timing)],
    ["notes", text(row.notes)],
    ["files", row.files],
  ];
  const entry = ([label, value, style]) =>
    value && element("div", {}, element("dt", {}, label), element("dd", { class: style ?? null }, value));
  return element("dl", { class: "facts" }, facts.map(entry));
}

function signalList(signals) {
  const entry = ([direction, summary, meaning]) =>
    element(
      "li",
      {},
      element("span", { class: `badge ${direction}` }, direction),
      element("div", {}, element("strong", {}, arrows(summary)), ". ", element("span", { class: "muted" }, text(meaning))),
    );
  return element("ul", { class: "signals" }, signals.map(entry));
}

function instructionMix(title, mix) {
  const entry = ([name, [before, after]]) => {
    if (before === after) return before > 0 && element("span", { class: "muted" }, `${name} ${figure(after)}`);
    const step = element("strong", {}, ` ${after > before ? "+" : "\u2212"}${figure(Math.abs(after - before))}`);
    return element("span", {}, `${name} ${figure(before)} \u2192 ${figure(after)}`, step);
  };
  return element("div", { class: "mix" }, title, Object.entries(mix).map(entry));
}

function stageContents(stage) {
  if (stage.diff !== undefined) return sideBySide(text(stage.diff), stage.oldLocations, stage.newLocations);
  const missing = "This stage differs, but the report holds no diff of it. To get one, run the command again with --kernel and this kernel's name.";
  return element("p", { class: "muted" }, stage.differs ? missing : "The same on both sides.");
}

// A browser forgets how far a box was scrolled once the box leaves the document, as it does in a redraw.
function keepingScroll(redraw) {
  const boxes = () => document.querySelectorAll('.detail :is(pre, [role="tabpanel"])');
  for (const box of boxes()) box.scrolledTo = box.scrollTop;
  redraw();
  for (const box of boxes()) box.scrollTop = box.scrolledTo ?? 0;
}

// Each stage's panel is made once, so it keeps the lines that "Show more" added.
function stageTabs(row) {
  const holder = element("div");
  const panels = [];
  const tabs = row.stages.map((stage, index) => {
    const onclick = () => {
      changeView({ stage: stage.name, section: "" }, { minor: true });
      keepingScroll(showStage);
    };
    const attributes = { type: "button", role: "tab", id: `tab-${index}`, "aria-controls": "stage", onclick };
    return element("button", attributes, `${stage.name} `, element("small", {}, stage.differs ? "differs" : "same"));
  });

  function showStage() {
    const named = row.stages.findIndex((stage) => stage.name === view.stage);
    const chosen = named >= 0 ? named : Math.max(row.stages.findIndex((stage) => stage.diff !== undefined), 0);
    tabs.forEach((tab, index) => filled(tab, { "aria-selected": index === chosen, tabindex: index === chosen ? 0 : -1 }, []));
    const attributes = { role: "tabpanel", id: "stage", tabindex: 0, "aria-labelledby": `tab-${chosen}` };
    const panel = (panels[chosen] ??= element("div", attributes, stageContents(row.stages[chosen])));
    holder.replaceChildren(panel);
  }

  return { nodes: [element("div", { role: "tablist", "aria-label": "Stages" }, tabs), holder], showStage };
}

function kernelDetail(row) {
  const paired = row.status !== "added" && row.status !== "removed";
  const stages = row.stages && (paired || row.stages.some((stage) => stage.diff !== undefined)) ? stageTabs(row) : null;
  const node = element(
    "div",
    {},
    row.signals && signalList(row.signals),
    kernelEdits(row),
    kernelFacts(row),
    row.loopMix && instructionMix("Hot loop", row.loopMix),
    row.mix && instructionMix("Instructions", row.mix),
    stages?.nodes,
    row.code !== undefined && element("pre", {}, text(row.code)),
  );
  return { node, stages };
}

// The details of the kernels that have been opened, by row.
const details = new Map();

function detailOf(row) {
  if (!details.has(row)) details.set(row, kernelDetail(row));
  return details.get(row);
}
