/* The profile, and its sums under a filter. */
/* exported data, addUp, element, percent, heat, nodes */

const data = JSON.parse(document.getElementById("data").textContent);
const COUNT_FIELDS = 6;

/* Names only ever enter the page through here, as text. */
function element(tag, className = "", text = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.textContent = text;
  made.append(...children);
  return made;
}

function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

function heat(target, strength) {
  target.classList.add("hot");
  target.style.setProperty("--strength", (0.6 * Math.sqrt(strength)).toFixed(3));
  return target;
}

/* The tree of calls, with inlined methods as nodes of their own. A parent comes before its children. */
const nodes = [{ method: -1, code: -1, parent: null, children: [], weight: 0 }];
const nodeOfStack = [nodes[0]];
{
  const known = new Map();
  const childOf = (parent, method, code) => {
    const key = (parent.id ?? 0) * data.methods.length + method;
    if (!known.has(key)) {
      const node = { id: nodes.length, method, code, parent, children: [], weight: 0 };
      known.set(key, node);
      nodes.push(node);
      parent.children.push(node);
    }
    return known.get(key);
  };
  for (let stack = 1; stack < data.stackLocations.length; stack++) {
    const location = data.stackLocations[stack];
    const code = data.locationCodes[location];
    const inlined = [];
    for (let frame = data.locationFrames[location]; frame && data.frames[frame][3]; frame = data.frames[frame][3])
      inlined.unshift(data.frames[frame][0]);
    let node = childOf(nodeOfStack[data.stackParents[stack]], data.codes[code].method, code);
    for (const method of inlined) node = childOf(node, method, code);
    nodeOfStack.push(node);
  }
}

function addTo(map, key, samples, weight) {
  const sum = map.get(key) ?? { samples: 0, weight: 0 };
  map.set(key, { samples: sum.samples + samples, weight: sum.weight + weight });
}

/* A method that recurses counts once in each stack. */
function addUpTotals() {
  const totals = new Float64Array(data.methods.length);
  const open = new Uint32Array(data.methods.length);
  for (const pending = nodes[0].children.map((node) => [node, true]); pending.length > 0; ) {
    const [node, isEntering] = pending.pop();
    if (!isEntering) open[node.method]--;
    if (!isEntering || node.weight === 0) continue;
    if (open[node.method]++ === 0) totals[node.method] += node.weight;
    pending.push([node, false]);
    for (const child of node.children) pending.push([child, true]);
  }
  return totals;
}

/* Also sets the weight of every node. The timeline ignores the range, since it is what shows the range. */
function addUp(filter) {
  const sums = { samples: 0, weight: 0, timeline: [], locations: new Map(), codes: new Map() };
  for (const node of nodes) node.weight = 0;
  for (let at = 0; at < data.counts.length; at += COUNT_FIELDS) {
    const [bucket, thread, event, stack, samples, weight] = data.counts.slice(at, at + COUNT_FIELDS);
    if (event !== filter.event || (filter.thread >= 0 && thread !== filter.thread)) continue;
    sums.timeline[bucket] = (sums.timeline[bucket] ?? 0) + weight;
    if (bucket < filter.from || bucket >= filter.to) continue;
    sums.samples += samples;
    sums.weight += weight;
    nodeOfStack[stack].weight += weight;
    addTo(sums.locations, data.stackLocations[stack], samples, weight);
  }
  for (let i = nodes.length - 1; i > 0; i--) nodes[i].parent.weight += nodes[i].weight;
  for (const [location, sum] of sums.locations)
    addTo(sums.codes, data.locationCodes[location], sum.samples, sum.weight);
  sums.totals = addUpTotals();
  return sums;
}
