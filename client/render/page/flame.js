/* The flame graph, drawn from the root down. */
/* global data, element, percent, nodes */
/* exported drawFlame */

const ROW_PIXELS = 18;
const NARROWEST_SHARE = 0.002;

function hueOf(node) {
  const source = data.codes[node.code]?.source ?? "[all]";
  if (source.startsWith("[")) return 215;
  if (data.codes[node.code].method !== node.method) return 175;
  return /level|^jit$/.test(source) ? 120 : /interpreter|stub/.test(source) ? 50 : 20;
}

function foundShare(isFound) {
  let weight = 0;
  for (const pending = [nodes[0]]; pending.length > 0; ) {
    const node = pending.pop();
    if (isFound(node.method)) weight += node.weight;
    else for (const child of node.children) pending.push(child);
  }
  return weight / nodes[0].weight;
}

/* Only the zoomed frame is a tab stop; the arrow keys go from there. */
function moveFocus(event, node, buttons) {
  const drawn = (list) => list.filter((other) => buttons.has(other));
  const siblings = drawn(node.parent?.children ?? []);
  const next = {
    ArrowUp: node.parent,
    ArrowDown: drawn(node.children)[0],
    ArrowLeft: siblings[siblings.indexOf(node) - 1],
    ArrowRight: siblings[siblings.indexOf(node) + 1],
  }[event.key];
  if (!next) return;
  event.preventDefault();
  buttons.get(next).focus();
}

/* Returns the button of the zoomed frame. */
function drawFlame(zoomed, search, onChoose) {
  const matches = data.methods.map((name) => search !== "" && name.toLowerCase().includes(search));
  const buttons = new Map();
  let deepest = 0;
  const draw = (node, depth, left, width) => {
    const name = node.parent ? `${node.isApproximate ? "~" : ""}${data.methods[node.method]}` : "all";
    const button = element("button", matches[node.method] ? "found" : "", width > 0.015 ? name : "");
    button.title = `${name}: ${percent(node.weight / (nodes[0].weight || 1))}`;
    button.tabIndex = node === zoomed ? 0 : -1;
    button.style.cssText = `top:${depth * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%;--hue:${hueOf(node)}deg`;
    button.onclick = () => onChoose(node);
    button.onkeydown = (event) => moveFocus(event, node, buttons);
    deepest = Math.max(deepest, depth);
    buttons.set(node, button);
    return button;
  };

  const ancestors = [];
  for (let node = zoomed.parent; node; node = node.parent) ancestors.unshift(node);
  ancestors.forEach((node, depth) => draw(node, depth, 0, 1).classList.add("ancestor"));
  for (const pending = [[zoomed, ancestors.length, 0]]; pending.length > 0; ) {
    const [node, depth, start] = pending.pop();
    draw(node, depth, start, node.weight / zoomed.weight || 1);
    let left = start;
    for (const child of node.children.sort((a, b) => b.weight - a.weight)) {
      if (!(child.weight / zoomed.weight >= NARROWEST_SHARE)) break;
      pending.push([child, depth + 1, left]);
      left += child.weight / zoomed.weight;
    }
  }

  const flame = document.getElementById("flame");
  const frames = document.createDocumentFragment();
  for (const button of buttons.values()) frames.append(button);
  flame.style.height = `${(deepest + 1) * ROW_PIXELS}px`;
  flame.replaceChildren(frames);
  document.getElementById("flame-note").textContent = search
    ? `${percent(foundShare((method) => matches[method]) || 0)} matches the search`
    : "Click a frame to zoom and open it; Escape zooms out";
  return buttons.get(zoomed);
}
