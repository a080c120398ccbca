// Builds elements, and brings the page in line with them. A string only ever becomes a text node.

const svgTags = new Set(["svg", "g", "path", "rect", "circle", "line", "polyline", "text"]);
const handlers = ["onclick", "onsubmit", "onchange", "oninput", "onkeydown", "ondrawn"];

/** These attributes are set on a live element, by the person, an action or the focus. */
const liveAttributes = new Set(["open", "aria-busy", "tabindex"]);

/**
 * Makes an element from "tag.class.class". The attribute "key" names it among its siblings,
 * and "ondrawn" is called with the live element after each [patch].
 * @param {string} spec
 * @param {Attributes | null} [attributes]
 * @param {Child[]} children
 */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const el = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  el.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) setAttribute(el, name, value);
  el.toggleAttribute("data-drawn", "ondrawn" in el);
  el.append(...nodes(children));
  return el;
}

/** @param {Drawn} el @param {string} name @param {Attributes[string]} value */
function setAttribute(el, name, value) {
  if (value === false || value === undefined) return;
  if (typeof value === "function") Reflect.set(el, name, value);
  else if (name === "style") el.style.cssText = String(value); // The security policy refuses the attribute.
  else el.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : String(value));
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [String(child)] : [];
}

/**
 * Stands for a large subtree, which is built when its key first appears and then left as it is.
 * @param {string} key
 * @param {() => Child} build
 */
export function once(key, build) {
  /** @param {Element} live */
  const ondrawn = (live) => live.hasChildNodes() || live.append(...nodes(build()));
  return h("div", { key, "data-once": true, ondrawn });
}

/**
 * Makes the children of parent look like wanted, and keeps the nodes that it can: with them stay
 * the focus, the selection and scroll positions.
 * @param {Element} parent
 * @param {Child} wanted
 * @param {(leaving: Node) => boolean} stays says that a node which is no longer wanted keeps its place
 */
export function patch(parent, wanted, stays) {
  patchChildren(parent, [...h("div", null, wanted).childNodes], stays);
  for (const el of parent.querySelectorAll("[data-drawn]")) Reflect.get(el, "ondrawn")(el);
}

/** @param {Element} parent @param {Node[]} wanted @param {(leaving: Node) => boolean} stays */
function patchChildren(parent, wanted, stays) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const kept = wanted.map((node) => spare.get(identity(node))?.shift());
  const leaving = new Set([...spare.values()].flat());
  for (const node of leaving) {
    if (!stays(node)) node.remove();
  }

  let at = parent.firstChild;
  for (const [i, node] of wanted.entries()) {
    while (at && leaving.has(at)) at = at.nextSibling;
    const old = kept[i];
    if (old) patchNode(old, node, stays);
    if (old && old === at) at = old.nextSibling;
    else parent.insertBefore(old ?? node, at);
  }
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0] ?? ""}`;
}

/** @param {Node} live @param {Node} next @param {(leaving: Node) => boolean} stays */
function patchNode(live, next, stays) {
  if (isDrawn(live) && isDrawn(next)) {
    copyAttributes(live, next);
    if (!live.hasAttribute("data-once")) patchChildren(live, [...next.childNodes], stays);
  } else if (live.nodeValue !== next.nodeValue) {
    live.nodeValue = next.nodeValue;
  }
}

/** @param {unknown} node @returns {node is Drawn} */
export function isDrawn(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}

/** @param {Drawn} live @param {Drawn} next */
function copyAttributes(live, next) {
  for (const name of live.getAttributeNames()) {
    if (!next.hasAttribute(name) && !liveAttributes.has(name)) live.removeAttribute(name);
  }
  for (const name of next.getAttributeNames()) {
    const value = next.getAttribute(name) ?? "";
    if (live.getAttribute(name) !== value) setAttribute(live, name, value);
  }
  for (const name of handlers) {
    const handler = Reflect.get(next, name);
    if (handler !== Reflect.get(live, name)) Reflect.set(live, name, handler);
  }
}
