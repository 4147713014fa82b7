// Which rows the search and the filters leave, and in what order.

const COMPARISONS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
};
// A resource goes by its name in the JSON, or by its column's heading.
const FIELD_INDEXES = new Map(data.fields.flatMap((field, index) => [[field, index], [data.labels[field].toLowerCase(), index]]));
// "scratch > 1,000", "vgpr spills>=4 and ", "occupancy < old"
const CONDITION = new RegExp(
  `(?<!\\S)(${[...FIELD_INDEXES.keys()].join("|")})\\s*(${Object.keys(COMPARISONS).join("|")})\\s*(\\d[\\d,]*|old)(?:\\s+and)?(?!\\S)`,
  "g",
);
// What parts the words of "merge<..., 4> (block_m=64)": a label as the other formats print it
const WORD_BREAK = /\.\.\.|\s\(|\)$|\s/;
// "  [gfx90a, gfx942]", which the text format prints after a name
const TARGET_LIST = /\s+\[[^\]]*\]$/;

function holds(row, [, name, operator, operand]) {
  const index = FIELD_INDEXES.get(name);
  const value = (row.new ?? row.old)?.[index];
  const other = operand === "old" ? row.old?.[index] : Number(operand.replaceAll(",", ""));
  return known(value) && known(other) && COMPARISONS[operator](value, other);
}

const namesOf = (row) => [row.name, row.label, row.symbol, row.oldName].map(text);
const searchedText = (row) => (row.searched ??= [...namesOf(row), text(row.origin), row.variant, row.target].join(" ").toLowerCase());

// 0 for the very name, 1 for the function's name without its arguments, and 2 for any other match.
function closeness(row, query) {
  const names = namesOf(row);
  if (names.includes(query) || names[0] === `void ${query}`) return 0;
  return text(row.label).split(/[<(]/, 1)[0].toLowerCase() === query.toLowerCase() ? 1 : 2;
}

const statusesOf = (row) => [...new Set([isRegression(row) && "regressed", row.effect, row.status])];
const targetsOf = (row) => data.targets[row.target];

function matchingRows(order) {
  const query = view.search.trim().replace(TARGET_LIST, "");
  const conditions = [...query.toLowerCase().matchAll(CONDITION)];
  const words = query.toLowerCase().replace(CONDITION, " ").split(WORD_BREAK).filter(Boolean);
  const rows = data.rows.filter(
    (row) =>
      (!view.status || statusesOf(row).includes(view.status)) &&
      (!view.target || targetsOf(row).includes(view.target)) &&
      conditions.every((condition) => holds(row, condition)) &&
      words.every((word) => searchedText(row).includes(word)),
  );
  if (order) rows.sort(order);
  if (!words.length) return rows;
  const byCloseness = Map.groupBy(rows, (row) => closeness(row, query));
  return [0, 1, 2].flatMap((rank) => byCloseness.get(rank) ?? []);
}

function whyNothingMatches() {
  const looksNumeric = /\s[<>=!]=?\s*\d+$/.test(view.search.trim().toLowerCase().replace(CONDITION, ""));
  return [
    view.status || view.target ? "No kernel matches with these filters." : "No kernel matches.",
    looksNumeric && ` The numbers that can be compared are ${data.fields.join(", ")}.`,
    unlistedNote(),
  ];
}

function unlistedNote() {
  const verb = data.unlisted === 1 ? "is" : "are";
  return data.unlisted > 0 && ` ${counted(data.unlisted, "unchanged kernel")} ${verb} not listed; to list them, run the command again with --all.`;
}
