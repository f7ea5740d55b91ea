// Makes elements and keeps them current. Strings only ever become text nodes, never markup.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function make(tag, className = '', ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection?.type === 'Range' && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

/**
 * Nodes that agree in this stand for the same thing, before a refresh and after it.
 * @param {Node} node
 */
const identity = (node) => (node instanceof HTMLElement ? [node.tagName, node.className, node.dataset.key].join() : '');

/**
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    // The page's security policy forbids setting a style as an attribute.
    old.style.cssText = fresh.style.cssText;
    for (const {name} of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const {name, value} of fresh.attributes) if (name !== 'style') old.setAttribute(name, value);
    patchChildren(old, fresh);
  } else if (!isSelected(old)) {
    old.nodeValue = fresh.nodeValue;
  }
  return old;
}

/**
 * @param {HTMLElement} parent
 * @param {HTMLElement} model
 */
function patchChildren(parent, model) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity);
  const children = [...model.childNodes].map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    return old ? patch(old, fresh) : fresh;
  });
  for (const gone of [...spare.values()].flat()) gone.remove();

  // A node that moves loses its selection and focus, so the others move around one that has either.
  const anchor = children.find((child) => child.contains(document.activeElement) || isSelected(child));
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || child === anchor) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {Map<HTMLElement, HTMLElement>} What each parent is about to hold. */
const waiting = new Map();

// Nothing moves while a button is down, or the click would land on something else.
function patchWaiting() {
  if (document.body.matches(':active')) return void requestAnimationFrame(patchWaiting);
  waiting.forEach((model, parent) => patchChildren(parent, model));
  waiting.clear();
}

/**
 * Changes only what differs, so a selection, the focus and a click all survive. An element that stays keeps its old listeners.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const wasIdle = waiting.size === 0;
  waiting.set(parent, make('div', '', ...children));
  if (wasIdle) patchWaiting();
}
