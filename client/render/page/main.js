/* The filters, the timeline and the table of methods, and what redraws when. */
/* global data, addUp, element, percent, heat, nodes, approximateMethods, drawFlame, drawListing */

const MOST_ROWS = 300;
const byId = (id) => document.getElementById(id);
const bucketCount = Math.min(Math.floor(data.trial.seconds / data.bucketSeconds) + 1 || 1, 256);
const wholeTrial = () => ({ event: data.mainEvent, thread: -1, from: 0, to: bucketCount });

let filter = wholeTrial();
let sums;
let zoomed = nodes[0];
let chosen = null;
let order = { key: "self", sign: -1 };
const search = () => byId("search").value.toLowerCase();

const columns = [
  { key: "self", title: "Self", className: "number" },
  ...(data.hasStacks ? [{ key: "total", title: "Total", className: "number" }] : []),
  { key: "samples", title: "Samples", className: "number" },
  { key: "name", title: "Method", className: "name" },
  { key: "source", title: "Source", className: "dim" },
];

function methodRows() {
  const rows = new Map();
  const withSamples = new Set();
  const compiled = [...sums.selfCodes].map(([id, sum]) => [data.codes[id].method, data.codes[id].source, sum]);
  const interpreted = [...sums.interpreted].map(([frame, sum]) => [data.frames[frame][0], "interpreter", sum]);
  for (const [method, source, sum] of [...compiled, ...interpreted]) {
    const key = `${method} ${source}`;
    if (!rows.has(key))
      rows.set(key, { method, source, name: data.methods[method], self: 0, samples: 0, total: sums.totals[method] });
    rows.get(key).self += sum.weight;
    rows.get(key).samples += sum.samples;
    withSamples.add(method);
  }
  data.codes.forEach(({ method, source }) => {
    if (sums.totals[method] && !withSamples.has(method))
      rows.set(method, { method, source, name: data.methods[method], self: 0, samples: 0, total: sums.totals[method] });
  });
  const wanted = search();
  const { key, sign } = order;
  return [...rows.values()]
    .filter((row) => row.name.toLowerCase().includes(wanted))
    .sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
}

function choose(method, source) {
  chosen = { method, source };
  for (const row of byId("methods").tBodies[0].rows)
    row.classList.toggle("chosen", row.dataset.method === String(method));
  drawListing(method, source, sums);
}

function methodCell(row, column) {
  if (column.key === "name") {
    const button = element("button", "", row.name);
    button.title = row.name;
    button.onclick = () => choose(row.method, row.source);
    return element("td", column.className, "", button);
  }
  if (column.key === "source" || column.key === "samples") return element("td", column.className, row[column.key]);
  const share = row[column.key] / (sums.weight || 1);
  const doubt = column.key === "total" && approximateMethods.has(row.method) ? "~" : "";
  const cell = element("td", column.className, doubt + percent(share));
  return column.key === "self" ? heat(cell, share) : cell;
}

function drawMethods() {
  const rows = methodRows();
  byId("methods").tBodies[0].replaceChildren(
    ...rows.slice(0, MOST_ROWS).map((row) => {
      const line = element(
        "tr",
        row.method === chosen?.method ? "chosen" : "",
        "",
        ...columns.map((column) => methodCell(row, column)),
      );
      line.dataset.method = row.method;
      return line;
    }),
  );
  columns.forEach(({ key }, i) =>
    byId("methods").tHead.rows[0].cells[i].setAttribute(
      "aria-sort",
      key !== order.key ? "none" : order.sign < 0 ? "descending" : "ascending",
    ),
  );
  byId("methods-note").textContent =
    rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${rows.length}; search for others` : "After inlining";
  return rows;
}

function zoom(node) {
  zoomed = node;
  const button = showFlame();
  button?.focus({ preventScroll: true });
  byId("flame-view").scrollTop = (button?.offsetTop ?? 0) - 40;
  /* An inlined method has no code but that of the method which it is in. */
  if (node.parent) choose(data.codes[node.code].method, null);
}

function showFlame() {
  return data.hasStacks ? drawFlame(zoomed.weight ? zoomed : nodes[0], search(), zoom) : null;
}

function drawTimeline() {
  const most = Math.max(...sums.timeline.filter(Boolean), 1);
  [...byId("timeline").children].forEach((bar, bucket) => {
    bar.style.height = `${(100 * (sums.timeline[bucket] ?? 0)) / most}%`;
    bar.className = bucket < filter.from || bucket >= filter.to ? "outside" : "";
  });
  byId("from").value = Number((filter.from * data.bucketSeconds).toFixed(3));
  byId("to").value = Number((filter.to * data.bucketSeconds).toFixed(3));
}

function refresh() {
  sums = addUp(filter);
  const { frequency, period, seconds, end } = data.trial;
  byId("summary").textContent =
    `${sums.samples} samples of ${data.events[filter.event]} ${frequency ? `at ${frequency} Hz` : `every ${period}`}; the trial lasted ${seconds.toFixed(3)} s (${end})`;
  byId("event").value = filter.event;
  byId("thread").value = filter.thread;
  drawTimeline();
  showFlame();
  const rows = drawMethods();
  const first = chosen ?? rows.find((row) => !row.source.startsWith("[")) ?? rows[0];
  if (first) choose(first.method, first.source);
}

function setUpTimeline() {
  const timeline = byId("timeline");
  timeline.append(...Array.from({ length: bucketCount }, () => element("div")));
  const bucketAt = (event) => {
    const { left, width } = timeline.getBoundingClientRect();
    return Math.max(0, Math.min(bucketCount - 1, Math.floor(((event.clientX - left) / width) * bucketCount)));
  };
  timeline.onpointerdown = (down) => {
    const anchor = bucketAt(down);
    timeline.setPointerCapture(down.pointerId);
    timeline.onpointermove = (move) => {
      filter.from = Math.min(anchor, bucketAt(move));
      filter.to = Math.max(anchor, bucketAt(move)) + 1;
      drawTimeline();
    };
    timeline.onpointermove(down);
  };
  timeline.onlostpointercapture = () => {
    timeline.onpointermove = null;
    refresh();
  };
}

function setUpFilters() {
  data.events.forEach((name, i) => byId("event").add(new Option(name, i)));
  byId("thread").add(new Option("All", -1));
  for (const [index, tid, name] of data.threads) byId("thread").add(new Option(`${name} (${tid})`, index));
  for (const key of ["event", "thread", "from", "to"]) {
    const unit = key === "from" || key === "to" ? data.bucketSeconds || 1 : 1;
    byId(key).step = unit;
    byId(key).onchange = () => {
      filter[key] = Math.round(Number(byId(key).value) / unit);
      refresh();
    };
  }
  byId("search").oninput = () => {
    showFlame();
    drawMethods();
  };
  byId("reset").onclick = () => {
    [filter, zoomed, byId("search").value] = [wholeTrial(), nodes[0], ""];
    refresh();
  };
  byId("filters").onsubmit = (event) => event.preventDefault();
}

function setUpPage() {
  const { id, name, command, pid } = data.trial;
  document.title = byId("title").textContent = `${command} (pid ${pid}), trial ${name || id}`;
  byId("warnings").append(...data.warnings.map((text) => element("li", "", text)));
  byId("flame-section").hidden = !data.hasStacks;
  byId("methods").tHead.rows[0].append(
    ...columns.map(({ key, title, className }) => {
      const button = element("button", "", title);
      button.onclick = () => {
        order = { key, sign: order.key === key ? -order.sign : className === "number" ? -1 : 1 };
        drawMethods();
      };
      return element("th", className === "dim" ? "" : className, "", button);
    }),
  );

  const theme = document.documentElement.dataset;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => (theme.theme = preference.matches ? "dark" : "light");
  preference.onchange();
  byId("theme").onclick = () => (theme.theme = theme.theme === "dark" ? "light" : "dark");
  document.onkeydown = (event) => {
    if (event.target.tagName === "INPUT") return;
    if (event.key === "Escape") zoom(nodes[0]);
    if (event.key !== "/") return;
    event.preventDefault();
    byId("search").focus();
  };
}

setUpPage();
setUpFilters();
setUpTimeline();
refresh();
