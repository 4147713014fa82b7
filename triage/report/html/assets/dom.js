// The report's data, and the one way that nodes are made: strings become text, never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const text = (number) => data.texts[number] ?? "";
const numbers = new Intl.NumberFormat("en-US");
const figure = (value) => (value === null || value === undefined ? "?" : numbers.format(value));
const arrows = (words) => words.replaceAll(" -> ", " \u2192 ");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

// An <svg> made by the parser tells its namespace, so that the page holds no address at all.
const svgNamespace = new DOMParser().parseFromString("<svg>", "text/html").body.firstChild.namespaceURI;
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(svgNamespace, tag), attributes, children);

// Fills a <details> when it is first opened, since most never are.
function whenOpened(fold, contents) {
  const fill = () => filled(fold, {}, [contents()]);
  if (fold.open) fill();
  else fold.addEventListener("toggle", fill, { once: true });
  return fold;
}

// A page that is served over plain HTTP has no clipboard, so there the text is selected for the user to copy.
function copyButton(source) {
  const button = element("button", { type: "button", class: "copy", onclick, onblur: () => (button.textContent = "Copy") }, "Copy");
  async function onclick() {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
  }
  return button;
}

const opensElsewhere = (click) => click.ctrlKey || click.metaKey || click.shiftKey;
const known = (value) => typeof value === "number";
const rowsById = new Map(data.rows.map((row) => [row.id, row]));
const statusOf = (row) => row.effect ?? row.status;
const isRegression = (row) => ["worse", "mixed", "regressed"].includes(row.effect);
const percent = (share) => (share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const fieldsInUse = data.fields.filter((_, index) => data.rows.some((row) => row.old?.[index] || row.new?.[index]));
