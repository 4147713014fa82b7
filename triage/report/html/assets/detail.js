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
      element("div", {}, arrows(summary), element("p", { class: "muted" }, text(meaning))),
    );
  return element("ul", { class: "worst signals" }, signals.map(entry));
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

function stageTabs(row) {
  const panel = element("div", { role: "tabpanel", id: "stage", tabindex: 0 });
  const tabs = row.stages.map((stage, index) =>
    element(
      "button",
      { type: "button", role: "tab", id: `tab-${index}`, "aria-controls": "stage", onclick: () => choose(index) },
      `${stage.name} `,
      element("small", {}, stage.differs ? "differs" : "same"),
    ),
  );

  function choose(chosen) {
    tabs.forEach((tab, index) => filled(tab, { "aria-selected": index === chosen, tabindex: index === chosen ? 0 : -1 }, []));
    panel.replaceChildren();
    filled(panel, { "aria-labelledby": `tab-${chosen}` }, [stageContents(row.stages[chosen])]);
  }

  choose(Math.max(row.stages.findIndex((stage) => stage.diff !== undefined), 0));
  return [element("div", { role: "tablist", "aria-label": "Stages" }, tabs), panel];
}

function kernelDetail(row) {
  const paired = row.status !== "added" && row.status !== "removed";
  return [
    kernelFacts(row),
    row.signals && signalList(row.signals),
    row.loopMix && instructionMix("Hot loop", row.loopMix),
    row.mix && instructionMix("Instructions", row.mix),
    row.stages && (paired || row.stages.some((stage) => stage.diff !== undefined)) && stageTabs(row),
    row.code !== undefined && element("pre", {}, text(row.code)),
  ];
}
