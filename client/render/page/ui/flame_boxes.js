// Where the frames of a flame graph go. The tree is asked for a node's children only when they may be seen, and nothing
// here recurses, since a stack can be thousands deep.

/**
 * @template Node
 * @typedef {object} Tree
 * @property {(node: Node) => Node[]} childrenOf from left to right. Their weights add up to at most the node's
 * @property {(node: Node) => number} weightOf
 * @property {(node: Node) => number} keyOf a whole number that tells a node from its siblings, under any filter
 */

/**
 * @template Node
 * @typedef {object} Box
 * @property {Node} node
 * @property {Box<Node> | undefined} parent
 * @property {number} depth
 * @property {number} start the weight to its left
 * @property {number} weight
 * @property {Box<Node>[]} [children] once they have been asked for
 */

/** @template Node @param {Tree<Node>} tree @param {Node} node @returns {Box<Node>} */
export const rootBox = (tree, node) => ({ node, parent: undefined, depth: 0, start: 0, weight: tree.weightOf(node) });

/** @template Node @param {Tree<Node>} tree @param {Box<Node>} parent */
function childrenOf(tree, parent) {
  let end = parent.start;
  return (parent.children ??= tree.childrenOf(parent.node).map((node) => {
    const box = { node, parent, depth: parent.depth + 1, start: end, weight: tree.weightOf(node) };
    end += box.weight;
    return box;
  }));
}

/**
 * The boxes from the root down to a box.
 * @template Node @param {Box<Node>} last
 */
function chainTo(last) {
  const chain = [last];
  for (let box = last.parent; box; box = box.parent) chain.push(box);
  return chain.reverse();
}

/** @template Node @param {Tree<Node>} tree @param {Box<Node>} box */
const stepTo = (tree, box) => tree.keyOf(box.node).toString(36);

/**
 * A box's name in the URL, which is "" for the root.
 * @template Node @param {Tree<Node>} tree @param {Box<Node>} box
 */
export const pathOf = (tree, box) =>
  chainTo(box)
    .slice(1)
    .map((link) => stepTo(tree, link))
    .join(".");

/**
 * The box that a path names or, if there is none, the last one on the way to it.
 * @template Node @param {Tree<Node>} tree @param {Box<Node>} root @param {string} path
 */
export function boxAt(tree, root, path) {
  let box = root;
  for (const step of path.split(".")) {
    const child = childrenOf(tree, box).find((other) => other.weight > 0 && stepTo(tree, other) === step);
    if (!child) break;
    box = child;
  }
  return box;
}

/**
 * For each depth, the boxes to draw, from left to right: the zoomed one, those above it and those below it.
 * @template Node @param {Tree<Node>} tree @param {Box<Node>} zoomed
 * @param {number} leastWeight a lighter box is too narrow to draw
 */
export function rowsOf(tree, zoomed, leastWeight) {
  const rows = chainTo(zoomed).map((box) => [box]);
  for (;;) {
    const row = rows[rows.length - 1].flatMap((box) => childrenOf(tree, box).filter((c) => c.weight > leastWeight));
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
