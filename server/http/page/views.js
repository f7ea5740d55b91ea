// Parts of the page that keep themselves current.

import {option, revise} from './address.js';
import {isRefusal} from './api.js';
import {make, show} from './dom.js';
import * as format from './format.js';
import {card, field, form} from './parts.js';

/**
 * Its `refresh` is called at once, and then every few seconds.
 * @typedef {{element: HTMLElement, refresh: () => Promise<void>}} View
 * @typedef {import('./dom.js').Child} Child
 */

/**
 * @param {string} className
 * @param {() => Promise<Child[]>} content
 * @returns {View}
 */
export function live(className, content) {
  const element = make('div', className);
  async function refresh() {
    const asked = location.hash;
    const children = await content();
    if (asked === location.hash) show(element, ...children);
  }
  return {element, refresh};
}

/**
 * @param {View[]} views
 * @returns {View}
 */
export const stack = (...views) => ({
  element: make('div', 'stack', ...views.map((view) => view.element)),
  refresh: async () => void await Promise.all(views.map((view) => view.refresh())),
});

/**
 * What to show in place of an answer that the server refused. Any other error is the whole page's.
 * @param {unknown} error
 */
export function refusal(error) {
  if (!isRefusal(error)) throw error;
  return [make('p', 'bad', format.capitalized(error.message))];
}

/**
 * A box for a question. Its answer stays current, and goes when the question is edited.
 * @param {string} title
 * @param {string} hint
 * @param {(typed: string) => Promise<Child[]>} answer
 * @returns {View}
 */
export function questionBox(title, hint, answer) {
  const input = field('ask', hint);
  input.ariaLabel = hint;
  const result = live('answer', async () => (option('ask') ? answer(option('ask')).catch(refusal) : []));
  input.oninput = () => {
    show(result.element);
    if (option('ask')) revise({ask: '', rows: ''});
  };
  const box = form([input, make('button', '', 'Ask')], () => revise({ask: input.value}, {isStep: false}));
  return {element: card(title, box, result.element), refresh: result.refresh};
}
