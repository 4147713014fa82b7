// A unified diff, shown side by side. The style sheet stacks the sides where there is no room.

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/; // @@ -4,3 +4,4 @@ body
const TOKEN = /[\w.%$]+|\s+|[^]/gu; // v_add_f32, %12, 1.5, ","
const DIFF_ROWS_AT_ONCE = 500;
const LARGEST_TABLE = 40000;

// The longest common subsequence, as pairs of indexes. Past a size it gives up and matches nothing.
function commonPairs(a, b) {
  if (a.length * b.length > LARGEST_TABLE) return [];
  const best = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      best[i][j] = a[i] === b[j] ? best[i + 1][j + 1] + 1 : Math.max(best[i + 1][j], best[i][j + 1]);
  const pairs = [];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) pairs.push([i++, j++]);
    else if (best[i + 1][j] >= best[i][j + 1]) i++;
    else j++;
  }
  return pairs;
}

// Both lines as nodes, with the tokens that only one of them has marked.
function markedTokens(before, after) {
  const sides = [before.match(TOKEN) ?? [], after.match(TOKEN) ?? []];
  const shortest = Math.min(sides[0].length, sides[1].length);
  let start = 0;
  let end = 0;
  while (start < shortest && sides[0][start] === sides[1][start]) start++;
  while (end < shortest - start && sides[0].at(-1 - end) === sides[1].at(-1 - end)) end++;
  const middles = sides.map((tokens) => tokens.slice(start, tokens.length - end));
  const pairs = commonPairs(...middles);
  return sides.map((tokens, side) => {
    const kept = new Set(pairs.map((pair) => pair[side]));
    const middle = pairs.length ? middles[side] : [middles[side].join("")];
    return [
      tokens.slice(0, start).join(""),
      middle.map((token, index) => (kept.has(index) || !token.trim() ? token : element("mark", {}, token))),
      tokens.slice(tokens.length - end).join(""),
    ];
  });
}

// Puts deleted and inserted lines of one opcode next to each other, and the rest in order.
function aligned(deleted, inserted) {
  const opcode = (line) => line.text.replace(/^\s*\S+ = /, "").trim().split(/[\s(]/, 1)[0];
  const anchors = commonPairs(deleted.map(opcode), inserted.map(opcode));
  const rows = [];
  let i = 0;
  let j = 0;
  for (const [nextI, nextJ] of [...anchors, [deleted.length, inserted.length]]) {
    while (i < nextI || j < nextJ) rows.push({ old: i < nextI && deleted[i++], new: j < nextJ && inserted[j++] });
    if (i < deleted.length) rows.push({ old: deleted[i++], new: inserted[j++] });
  }
  return rows;
}

function diffRows(diff) {
  const rows = [];
  let deleted = [];
  let inserted = [];
  let oldNumber = 1;
  let newNumber = 1;
  const flush = () => {
    if (deleted.length || inserted.length) for (const row of aligned(deleted, inserted)) rows.push(row);
    [deleted, inserted] = [[], []];
  };
  for (const line of diff.split("\n")) {
    const body = line.slice(1);
    if (line[0] === "-") deleted.push({ text: body, number: oldNumber++ });
    else if (line[0] === "+") inserted.push({ text: body, number: newNumber++ });
    else if (line[0] === " ") {
      flush();
      rows.push({ same: true, old: { text: body, number: oldNumber++ }, new: { text: body, number: newNumber++ } });
    } else {
      flush();
      const hunk = HUNK.exec(line);
      if (hunk) [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[2])];
      rows.push({ heading: line });
    }
  }
  flush();
  return rows;
}

function lineRow(row) {
  const changed = row.old && row.new && !row.same;
  const contents = changed ? markedTokens(row.old.text, row.new.text) : [row.old?.text, row.new?.text];
  const cells = [row.old, row.new].map((line, side) => {
    const kind = row.same ? "" : line ? ["deleted", "inserted"][side] : "absent";
    const sign = { deleted: "\u2212", inserted: "+" }[kind] ?? " ";
    return [
      element("td", { class: `line-number ${kind}` }, line && `${line.number}${sign}`),
      element("td", { class: kind }, contents[side]),
    ];
  });
  return element("tr", { class: row.same ? "same" : null }, cells);
}

function sideBySide(diff, oldLocations = {}, newLocations = {}) {
  const rows = diffRows(diff);
  const body = element("tbody");
  const more = element("button", { type: "button", onclick: showMore });
  let shown = 0;
  let sources = [];

  // A row that names the source line, wherever that moves on either side.
  function sourceRow(row) {
    const here = [oldLocations[row.old?.number], newLocations[row.new?.number]];
    const moved = here.map((place, side) => place !== sources[side] && place);
    sources = here.map((place, side) => place ?? sources[side]);
    const style = (side) => (!moved[side] || (side === 0 && moved[0] === moved[1]) ? "spare" : null);
    const cells = moved.map((place, side) => [0, 1].map((cell) => element("td", { class: style(side) }, cell && place && place.replace("$SOURCE/", ""))));
    return moved.some(Boolean) && element("tr", { class: "source" }, cells);
  }

  function showMore() {
    for (const row of rows.slice(shown, (shown += DIFF_ROWS_AT_ONCE))) {
      if (row.heading === undefined) filled(body, {}, [sourceRow(row), lineRow(row)]);
      else body.append(element("tr", { class: "hunk" }, element("td", { colspan: 4 }, row.heading)));
    }
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${counted(rows.length - shown, "line")} left)`;
  }

  showMore();
  const columns = ["gutter", "", "gutter", ""].map((name) => element("col", { class: name }));
  const lines = element("table", { class: "diff", "aria-label": "Old and new code" }, element("colgroup", {}, columns), body);
  return element("div", { class: "diff-box" }, lines, more);
}
