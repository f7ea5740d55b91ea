// What views are made of. Strings only ever become text nodes, never markup.

import {ApiError} from './api.js';

/**
 * Its `refresh` is called at once, and then every few seconds.
 * @typedef {{element: HTMLElement, refresh: () => Promise<void>}} View
 * @typedef {Node | string} Child
 */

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

/**
 * Leaves what is there if it is the same, so that a selection or a click survives.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const next = /** @type {HTMLElement} */ (parent.cloneNode());
  next.append(...children);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

/** @param {string} value */
export const text = (value) => make('span', 'text', value);

/** @param {Child[]} children */
export const note = (...children) => make('p', 'faint', ...children);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => make('section', 'card', make('h2', '', title), ...children);

/**
 * @param {string} title
 * @param {string} value
 * @param {Child[]} below
 */
export const tile = (title, value, ...below) => card(title, make('div', 'figure', value), ...below);

/** @param {[share: number, look: 'accent' | 'doubt' | 'bad'][]} pieces */
export function bar(...pieces) {
  return make('div', 'bar', ...pieces.map(([share, look]) => {
    const piece = make('div', look);
    piece.style.width = `${100 * Math.min(1, share || 0)}%`;
    return piece;
  }));
}

/** @param {number} share */
export const meter = (share) => bar([share, share > 0.9 ? 'bad' : 'accent']);

/**
 * @param {string[]} header
 * @param {Child[][]} rows
 */
export function table(header, rows) {
  return make('div', 'scroll', make('table', '',
    make('tr', '', ...header.map((name) => make('th', '', name))),
    ...rows.map((row) => make('tr', '', ...row.map((cell) => make('td', '', cell))))));
}

/** @param {string} name */
export function linkTo(name) {
  const link = make('a', 'text', name);
  link.href = `#/sketch/${encodeURIComponent(name)}`;
  return link;
}

/** @param {string} hint */
export function field(hint) {
  const input = make('input');
  input.placeholder = input.ariaLabel = hint;
  input.autocapitalize = 'off';
  input.spellcheck = false;
  return input;
}

/**
 * @param {HTMLInputElement} input
 * @param {string} action
 * @param {() => void} submit
 */
export function form(input, action, submit) {
  const element = make('form', '', input, make('button', '', action));
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/**
 * A box for a question, whose answer then stays current.
 * @param {string} title
 * @param {string} hint
 * @param {(typed: string) => Promise<Child[]>} answer
 * @returns {View}
 */
export function questionBox(title, hint, answer) {
  const input = field(hint);
  const result = make('div', 'answer');
  /** @type {string | undefined} */
  let asked;
  async function refresh() {
    const typed = asked;
    if (typed === undefined) return;
    const children = await answer(typed).catch((error) => {
      if (error instanceof ApiError) return [make('p', 'bad', error.message)];
      throw error;
    });
    if (typed === asked) show(result, ...children);
  }
  const element = card(title, form(input, 'Ask', () => {
    asked = input.value;
    refresh();
  }), result);
  return {element, refresh};
}

/**
 * @param {string} className
 * @param {() => Promise<Child[]>} content
 * @returns {View}
 */
export function live(className, content) {
  const element = make('div', className);
  return {element, refresh: async () => show(element, ...await content())};
}

/**
 * @param {View[]} views
 * @returns {View}
 */
export const stack = (...views) => ({
  element: make('div', 'stack', ...views.map((view) => view.element)),
  refresh: async () => void await Promise.all(views.map((view) => view.refresh())),
});
