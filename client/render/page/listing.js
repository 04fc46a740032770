/* A method's annotated instructions. */
/* global data, element, percent, heat */
/* exported drawListing */

const MOST_CODES = 8;

function commentRow(lanes, className, text) {
  return element(
    "tr",
    "",
    "",
    element("td"),
    element("td", "arrows", lanes),
    element("td"),
    element("td", className, text),
  );
}

function frameComments(innermost, isApproximate, lanes) {
  const rows = [];
  for (let frame = innermost; frame; frame = data.frames[frame][3]) {
    const [method, file, line] = data.frames[frame];
    const prefix = `; ${isApproximate ? "~" : ""}${frame === innermost ? "" : "inlined in "}`;
    rows.push(commentRow(lanes, "dim", `${prefix}${data.methods[method]} (${file}${line ? `:${line}` : ""})`));
  }
  const [, , line, , text] = data.frames[innermost] ?? [];
  if (text !== undefined) rows.push(commentRow(lanes, "source", `${line} | ${text}`));
  return innermost ? rows : [commentRow(lanes, "dim", "; (no line)")];
}

/* An interpreted method has no instructions of its own, so its time is shown by line. */
function interpretedParts(method, sums) {
  const weights = new Map();
  for (const [frame, sum] of sums.interpreted) {
    const [frameMethod, file, line] = data.frames[frame];
    if (frameMethod === method) weights.set(`${file}:${line}`, (weights.get(`${file}:${line}`) ?? 0) + sum.weight);
  }
  if (weights.size === 0) return [];
  const rows = [...weights]
    .sort((a, b) => b[1] - a[1])
    .map(([place, weight]) =>
      element("tr", "", "", element("td", "number", percent(weight / sums.weight)), element("td", "", place)),
    );
  return [element("h3", "", `interpreter, ${data.methods[method]}`), element("table", "", "", ...rows)];
}

/* Returns the table and its hottest row. */
function listingTable(id, sums) {
  const code = data.codes[id];
  const weights = new Map();
  let most = 0;
  for (const [location, sum] of sums.locations) {
    if (data.locationCodes[location] !== id) continue;
    const offset = data.locationOffsets[location];
    weights.set(offset, (weights.get(offset) ?? 0) + sum.weight);
    most = Math.max(most, weights.get(offset));
  }

  const table = element("table");
  let place = "";
  let hottest;
  for (const [offset, text, operand, mark, frame, lanes, lanesAbove, operation] of code.listing.rows) {
    if (mark) table.append(commentRow(lanesAbove, "source", `[${mark}]`));
    const newPlace = frame ? String(data.frames[frame]) : "";
    if (newPlace !== place) table.append(...frameComments(frame, code.approximate, lanesAbove));
    place = newPlace;

    const weight = weights.get(offset) ?? 0;
    const comments = [operation, operand].filter(Boolean).map((comment) => `  ; ${comment}`);
    const row = element(
      "tr",
      "",
      "",
      element("td", "number", weight ? percent(weight / sums.weight) : ""),
      element("td", "arrows", lanes),
      element("td", "dim", `0x${(BigInt(code.address) + BigInt(offset)).toString(16)}`),
      element("td", "", text, element("span", "dim", comments.join(""))),
    );
    table.append(weight ? heat(row, weight / most) : row);
    if (weight === most) hottest ??= row;
  }
  return [table, hottest];
}

/* `source` is null for a method from any source. */
function drawListing(method, source, sums) {
  const box = document.getElementById("listing");
  const codes = [...sums.codes]
    .filter(([id]) => data.codes[id].method === method && (source === null || data.codes[id].source === source))
    .sort((a, b) => b[1].weight - a[1].weight);
  const parts = [];
  let hottest;
  for (const [id, sum] of codes.slice(0, MOST_CODES)) {
    const code = data.codes[id];
    const title = [code.source, data.methods[method], code.detail].filter(Boolean).join(", ");
    parts.push(element("h3", "", `${title}: ${percent(sum.weight / sums.weight)}`));
    if (!code.listing?.rows.length) parts.push(element("p", "dim", "The profile has no instructions for this."));
    else if (code.listing.sparse)
      parts.push(element("p", "dim", "Only sampled instructions; hotasmctl report --method lists all."));
    const [table, row] = code.listing ? listingTable(id, sums) : [];
    if (table) parts.push(table);
    hottest ??= row;
  }
  if (codes.length > MOST_CODES) parts.push(element("p", "dim", `And ${codes.length - MOST_CODES} colder pieces.`));
  if (source === null || source === "interpreter") parts.push(...interpretedParts(method, sums));
  if (parts.length === 0) parts.push(element("p", "dim", "No samples of its own in this selection."));
  box.replaceChildren(...parts);
  box.scrollTop = hottest
    ? box.scrollTop + hottest.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2
    : 0;
  document.getElementById("listing-note").textContent = (data.methods[method] ?? "").slice(0, 80);
}
