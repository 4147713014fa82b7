// One resource: before against after in a comparison, or a histogram in an inventory.

const PLOT = { height: 200, left: 58, right: 16, top: 10, bottom: 34 };

// Round steps from 0 to just past the largest value.
function ticks(largest) {
  const rough = Math.max(largest, 4) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  return Array.from({ length: Math.floor(largest / step) + 2 }, (_, index) => index * step);
}

function axes(width, xTicks, yTicks, xTitle, yTitle) {
  const floor = PLOT.height - PLOT.bottom;
  const x = (value) => PLOT.left + (value / xTicks.at(-1)) * (width - PLOT.left - PLOT.right);
  const y = (value) => floor - (value / yTicks.at(-1)) * (floor - PLOT.top);
  const brief = (value) => value.toLocaleString("en-US", { notation: "compact" });
  const label = (attributes, words) => shape("text", { "text-anchor": "middle", ...attributes }, words);
  const frame = [
    yTicks.map((tick) => [
      shape("line", { class: "grid", x1: x(0), x2: width - PLOT.right, y1: y(tick), y2: y(tick) }),
      label({ x: x(0) - 8, y: y(tick) + 4, "text-anchor": "end" }, brief(tick)),
    ]),
    xTicks.map((tick) => label({ x: x(tick), y: floor + 15 }, brief(tick))),
    label({ x: x(xTicks.at(-1) / 2), y: PLOT.height - 3 }, xTitle),
    label({ transform: `translate(11 ${y(yTicks.at(-1) / 2)}) rotate(-90)` }, yTitle),
  ];
  return { x, y, frame };
}

const largestOf = (values) => values.reduce((a, b) => Math.max(a, b), 0);

// A kernel is marked only in the plot of a resource that made it worse.
const worseIn = (row, index) => row.marks?.[data.fields[index]] === "worse";

function point(rows, index, x, y, crowded) {
  const [row] = rows;
  const size = crowded ? 2.8 : Math.min(4.5 + Math.log2(rows.length), 10);
  const others = rows.length > 1 ? ` and ${figure(rows.length - 1)} more` : "";
  const title = shape("title", {}, `${text(row.label)}${others}: ${row.old[index]} \u2192 ${row.new[index]}`);
  const onclick = () => goTo(KERNEL_ANCHOR + row.id);
  const [cx, cy] = [x(row.old[index]), y(row.new[index])];
  if (!worseIn(row, index)) return shape("circle", { class: "point", cx, cy, r: size, onclick }, title);
  const d = `M${cx} ${cy - size * 1.4}l${size * 1.3} ${size * 2.3}h${-size * 2.6}z`;
  return shape("path", { class: "point regressed", d, onclick }, title);
}

function scatter(rows, index, width, name) {
  const paired = rows.filter((row) => known(row.old?.[index]) && known(row.new?.[index]));
  const steps = ticks(largestOf(paired.map((row) => Math.max(row.old[index], row.new[index]))));
  const { x, y, frame } = axes(width, steps, steps, `${name} before`, "after");
  // Kernels on one pixel share a point, so that their number does not matter.
  const spots = Map.groupBy(paired, (row) => `${x(row.old[index]) >> 1} ${y(row.new[index]) >> 1} ${worseIn(row, index)}`);
  const regressedLast = [...spots.values()].sort((a, b) => worseIn(a[0], index) - worseIn(b[0], index));
  return [
    frame,
    shape("line", { class: "diagonal", x1: x(0), y1: y(0), x2: x(steps.at(-1)), y2: y(steps.at(-1)) }),
    regressedLast.map((spot) => point(spot, index, x, y, spots.size > 100)),
    paired.some((row) => worseIn(row, index)) &&
      shape("text", { class: "key", x: width - PLOT.right, y: PLOT.height - 3, "text-anchor": "end" }, "\u25b2 worse"),
  ];
}

function histogram(rows, index, width, name) {
  const values = rows.map((row) => row.new[index]).filter(known);
  const steps = ticks(largestOf(values));
  const span = Math.ceil(steps.at(-1) / 40);
  const bins = [...Map.groupBy(values, (value) => value - (value % span))];
  const { x, y, frame } = axes(width, steps, ticks(largestOf(bins.map(([, each]) => each.length))), name, "kernels");
  const column = ([start, { length }]) => {
    const height = Math.max(y(0) - y(length), 1);
    const range = span > 1 ? `${start} to ${start + span - 1}` : start;
    const box = { class: "column", x: x(start), width: x(span) - x(0) - 1, y: y(0) - height, height };
    return shape("rect", box, shape("title", {}, `${range}: ${counted(length, "kernel")}`));
  };
  return [frame, bins.map(column)];
}

function drawPlot(rows) {
  if (byId("plot-card").hidden) return;
  const field = plotFields.includes(view.plot) ? view.plot : plotFields[0];
  byId("metric").value = field;
  const width = Math.max(byId("plot").clientWidth, 300);
  const name = data.labels[field];
  const marks = (data.compared ? scatter : histogram)(rows, data.fields.indexOf(field), width, name);
  const attributes = { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": `Plot of ${name}; the table has the same numbers` };
  byId("plot").replaceChildren(shape("svg", attributes, marks));
}

// The resources that can be plotted. The one with most to show comes first.
function rankedFields() {
  const valuesOf = (row, field) => [row.old, row.new].map((counts) => counts?.[data.fields.indexOf(field)]);
  const fields = fieldsInUse.filter((field) => !data.compared || data.rows.some((row) => valuesOf(row, field).every(known)));
  const hasMoved = (field) => data.rows.some((row) => row.old && row.new && new Set(valuesOf(row, field)).size > 1);
  const harmed = (field) => data.rows.filter((row) => row.marks?.[field] === "worse").length;
  const worstFirst = new Set([...Object.keys(data.rows[0]?.marks ?? {}).filter((field) => fields.includes(field)), ...fields]);
  return [...worstFirst].sort((a, b) => harmed(b) - harmed(a) || hasMoved(b) - hasMoved(a));
}

const plotFields = rankedFields();

function setUpPlot() {
  const fields = fieldsInUse.filter((field) => plotFields.includes(field));
  byId("plot-card").hidden = !fields.length;
  byId("metric").append(...fields.map((field) => element("option", { value: field }, data.labels[field])));
  byId("metric").addEventListener("input", () => {
    changeView({ plot: byId("metric").value }, { minor: true });
    drawPlot(table.rows);
  });
  addEventListener("resize", () => drawPlot(table.rows));
}
