// The names, a page at a time. The server searches and sorts, so there may be millions.

import {call, kindOf} from './api.js';
import * as format from './format.js';
import {card, field, linkTo, make, note, show, table} from './parts.js';

/**
 * @param {string} prefix
 * @param {() => void} refreshNow
 * @returns {import('./parts.js').View}
 */
export function list(prefix, refreshNow) {
  const search = field('Names that start with…');
  search.value = prefix;
  const order = make('select', '', new Option('By name'), new Option('Largest'));
  order.ariaLabel = 'Order';
  const [back, next] = [make('button', '', 'Back'), make('button', '', 'Next')];
  const results = make('div');
  /** The tokens of the pages up to this one, and of the next. */
  let [tokens, nextToken] = [[''], ''];

  /** @param {string[]} newTokens */
  function turnTo(newTokens) {
    tokens = newTokens;
    back.disabled = next.disabled = true;
    history.replaceState(null, '', `#/list/${encodeURIComponent(search.value)}`);
    refreshNow();
  }
  search.oninput = order.onchange = () => turnTo(['']);
  back.onclick = () => turnTo(tokens.slice(0, -1));
  next.onclick = () => turnTo([...tokens, nextToken]);

  async function refresh() {
    const asked = tokens;
    const page = await call('list', {
      prefix: search.value, page_size: 50, page_token: tokens.at(-1), largest: order.selectedIndex === 1, count: true,
    });
    if (asked !== tokens) return;
    nextToken = page.next_page_token;
    back.disabled = tokens.length === 1;
    next.disabled = !nextToken;
    const rows = page.sketches.map((one) => [
      linkTo(one.name), kindOf(one) + (one.spec.window ? ' window' : ''), format.count(one.items_added), format.bytes(one.bytes),
    ]);
    show(results, ...rows.length
      ? [note(`${format.count(page.total)} found`), table(['Name', 'Kind', 'Items', 'Size'], rows)]
      : [note(search.value ? 'No name starts with that.' : 'There are no sketches yet.')]);
  }
  const controls = make('form', '', search, order);
  controls.onsubmit = (event) => event.preventDefault();
  return {element: card('Sketches', controls, results, make('div', 'pager', back, next)), refresh};
}
