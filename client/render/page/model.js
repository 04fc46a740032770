/* The profile, and its sums under a filter. */
/* exported data, addUp, element, percent, heat, nodes, approximateMethods */

const data = JSON.parse(document.getElementById("data").textContent);
const [BUCKET, THREAD, EVENT, STACK, SAMPLES, WEIGHT, COUNT_FIELDS] = [0, 1, 2, 3, 4, 5, 6];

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
const nodes = [];
const FEW_CHILDREN = 8;

function addNode(parent, method, code) {
  /* A method that recurses counts once in each stack. */
  let above = parent;
  while (above && above.method !== method) above = above.parent;
  const isRepeat = above !== null;
  const node = { method, code, parent, children: [], byMethod: null, isRepeat, isApproximate: false, weight: 0 };
  nodes.push(node);
  parent?.children.push(node);
  return node;
}

function childOf(parent, method, code) {
  if (parent.children.length < FEW_CHILDREN) {
    for (const child of parent.children) if (child.method === method) return child;
    return addNode(parent, method, code);
  }
  parent.byMethod ??= new Map(parent.children.map((child) => [child.method, child]));
  if (!parent.byMethod.has(method)) parent.byMethod.set(method, addNode(parent, method, code));
  return parent.byMethod.get(method);
}

/* The methods that some stack has as an approximate inlined frame. They and such nodes are marked ~. */
const approximateMethods = new Set();

function nodeOfFrame(caller, frame, code, isApproximate) {
  const outer = frame && data.frames[frame][3];
  if (!outer) return childOf(caller, data.codes[code].method, code);
  const node = childOf(nodeOfFrame(caller, outer, code, isApproximate), data.frames[frame][0], code);
  node.isApproximate ||= isApproximate;
  if (isApproximate) approximateMethods.add(node.method);
  return node;
}

const approximateStacks = new Set(data.approximateStacks);
const interpretedFrames = new Map(data.interpretedStacks);
const nodeOfStack = [addNode(null, -1, -1)];
for (let stack = 1; stack < data.stackLocations.length; stack++) {
  const location = data.stackLocations[stack];
  const caller = nodeOfStack[data.stackParents[stack]];
  nodeOfStack.push(
    nodeOfFrame(caller, data.locationFrames[location], data.locationCodes[location], approximateStacks.has(stack)),
  );
}

function addTo(map, key, samples, weight) {
  if (!map.has(key)) map.set(key, { samples: 0, weight: 0 });
  const sum = map.get(key);
  sum.samples += samples;
  sum.weight += weight;
}

/* Also sets the weight of every node. The timeline ignores the range, since it is what shows the range. */
function addUp(filter) {
  const sums = {
    samples: 0,
    weight: 0,
    timeline: [],
    locations: new Map(),
    codes: new Map(),
    /* Self time, in which the interpreter's is by the frame of the bytecode and not by the code of its routine. */
    selfCodes: new Map(),
    interpreted: new Map(),
    totals: new Float64Array(data.methods.length),
  };
  const counts = data.counts;
  for (const node of nodes) node.weight = 0;
  for (let at = 0; at < counts.length; at += COUNT_FIELDS) {
    if (counts[at + EVENT] !== filter.event || (filter.thread >= 0 && counts[at + THREAD] !== filter.thread)) continue;
    const bucket = counts[at + BUCKET];
    const weight = counts[at + WEIGHT];
    sums.timeline[bucket] = (sums.timeline[bucket] ?? 0) + weight;
    if (bucket < filter.from || bucket >= filter.to) continue;
    sums.samples += counts[at + SAMPLES];
    sums.weight += weight;
    const stack = counts[at + STACK];
    const samples = counts[at + SAMPLES];
    nodeOfStack[stack].weight += weight;
    addTo(sums.locations, data.stackLocations[stack], samples, weight);
    if (interpretedFrames.has(stack)) addTo(sums.interpreted, interpretedFrames.get(stack), samples, weight);
    else addTo(sums.selfCodes, data.locationCodes[data.stackLocations[stack]], samples, weight);
  }
  for (let i = nodes.length - 1; i > 0; i--) {
    const node = nodes[i];
    node.parent.weight += node.weight;
    if (!node.isRepeat) sums.totals[node.method] += node.weight;
  }
  for (const [location, sum] of sums.locations)
    addTo(sums.codes, data.locationCodes[location], sum.samples, sum.weight);
  return sums;
}
