"use strict";
const FIRST_ROWS = 15;
const MORE_ROWS = 500;
const MOST_BARS = 5000;
const report = JSON.parse(document.getElementById("data").textContent);

// Strings among the children become text nodes, never markup.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function draw(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

// A cell is [text], [short text, text] or [number, text].
function tableCell([value, text], column, full) {
  if (!column.unit) {
    const shown = text ? make("details", {}, make("summary", {}, value), make("div", {}, text)) : value;
    return make("td", { className: value.length > 24 ? "long" : "" }, shown);
  }
  const node = make("td", { className: column.bar ? "number bar" : "number" }, text);
  if (column.bar) node.style.setProperty("--share", value / full || 0);
  return node;
}

function tableSection({ name, title, columns, rows, note }) {
  const full = columns.map((column, at) =>
    column.unit === "percent" ? 1 : column.bar && largest(rows.map((row) => row[at][0])));
  const body = make("tbody", {});
  const footer = make("footer", {});
  const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${title}` });
  let limit = FIRST_ROWS;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const kept = rows.filter((row) =>
      words.every((word) => row.some((cell) => cell.at(-1).toLowerCase().includes(word))));
    body.replaceChildren(...kept.slice(0, limit).map((row) => make(
      "tr",
      { className: name === "changes" ? row[0][0] : "" },
      ...row.map((cell, at) => tableCell(cell, columns[at], full[at])),
    )));
    const more = make("button", { onclick() { limit += MORE_ROWS; show(); } }, "Show more");
    footer.replaceChildren(`${Math.min(limit, kept.length)} of ${kept.length} rows`, kept.length > limit ? more : "");
  }

  const heads = columns.map((column, at) => {
    const head = make("th", { scope: "col", className: column.unit ? "number" : "" });
    function onclick() {
      const descending = head.ariaSort ? head.ariaSort === "ascending" : Boolean(column.unit);
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = descending ? "descending" : "ascending";
      const order = column.unit ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
      rows.sort((a, b) => (descending ? -1 : 1) * order(a[at][0], b[at][0]));
      show();
    }
    head.append(make("button", { onclick }, column.title));
    return head;
  });
  filter.oninput = show;
  filter.hidden = footer.hidden = rows.length <= FIRST_ROWS;
  show();
  return make(
    "section",
    { id: name },
    make("header", {}, make("h2", {}, title), filter),
    note ? make("p", { className: "note" }, note) : "",
    make("div", { className: "scroll" }, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body)),
    footer,
  );
}

function timelineSection(actions) {
  const drawn = [...actions].sort((a, b) => b.seconds - a.seconds).slice(0, MOST_BARS);
  drawn.sort((a, b) => a.start - b.start);
  const end = largest(actions.map((action) => action.start + action.seconds)) || 1;
  const lanes = [];
  const kinds = new Set();
  const bars = drawn.map(({ step, outcome, output, start, seconds }) => {
    // Times are rounded to milliseconds, so neighbours may seem to overlap.
    let lane = lanes.findIndex((busyUntil) => busyUntil <= start + 0.002);
    if (lane < 0) lane = lanes.length;
    lanes[lane] = start + seconds;
    const kind = outcome === "failed" ? outcome : /^Cuda(Ptx|Cubin|Front|Host)$/.test(step) ? step : "other";
    kinds.add(kind);
    const width = Math.max(seconds - end / 1000, end / 1000);
    const label = draw("title", {}, `${step}, ${outcome}, ${seconds.toFixed(2)} s\n${output}`);
    return draw("rect", { class: kind, x: start, y: lane + 0.08, width, height: 0.84 }, label);
  });
  const plot = {
    viewBox: `0 0 ${end} ${lanes.length}`,
    preserveAspectRatio: "none",
    height: Math.min(lanes.length * 28, 420),
    role: "img",
    "aria-label": `${drawn.length} actions in ${end.toFixed(1)} seconds`,
  };
  const ticks = [0, 1, 2, 3, 4].map((tick) => make("span", {}, `${(tick * end / 4).toFixed(1)} s`));
  const part = drawn.length < actions.length ? ` These are the longest ${drawn.length} of ${actions.length}.` : "";
  return make(
    "section",
    { id: "timeline" },
    make("header", {}, make("h2", {}, "Timeline"),
      make("div", { className: "legend" }, ...[...kinds].sort().map((kind) => make("span", { className: kind }, kind)))),
    make("p", { className: "note" }, `Each bar is an action that ran. Point at one for its name.${part}`),
    draw("svg", plot, ...bars),
    make("div", { className: "axis" }, ...ticks),
  );
}

const sections = report.tables.map(tableSection);
if (report.timeline.length) {
  const at = sections.findLastIndex((section) => ["steps", "gencodes"].includes(section.id));
  sections.splice(at + 1, 0, timelineSection(report.timeline));
}
document.querySelector("main").append(
  make("h1", {}, report.title),
  ...report.lines.map((line) => make("p", {}, line)),
  ...report.warnings.map((line) => make("p", { className: "warning" }, line)),
  make("nav", {}, ...sections.map((section) =>
    make("a", { href: `#${section.id}` }, section.querySelector("h2").textContent))),
  ...sections,
);
