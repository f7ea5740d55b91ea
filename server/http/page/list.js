// The names, a page at a time. The server searches and sorts, so there may be millions.

import {addressOf, option, place, revise} from './address.js';
import {call, kindOf} from './api.js';
import {make} from './dom.js';
import * as format from './format.js';
import {button, card, field, form, labelled, link, linkTo, menu, note, table} from './parts.js';
import {live, refusal} from './views.js';

/** The tokens of the pages up to this one. The server only pages forwards, so going back needs them all. */
const pageTokens = () => place().options.getAll('after');

/** @param {string[]} after */
function turnTo(after) {
  revise({after});
  scrollTo(0, 0);
}

/** @param {import('./api.js').Replies['list']} page */
function results({sketches, total}) {
  const prefix = place().name;
  if (total === '0') return [note(prefix || option('containing') ? 'No name matches.' : 'There are no sketches yet.')];
  const rows = sketches.map((one) => [
    linkTo(one.name), kindOf(one) + (one.spec.window ? ' window' : ''), format.count(one.items_added), format.bytes(one.bytes),
  ]);
  return [
    note(`${format.count(total)} found`, ...prefix ? [' · ', link('Ask about all with this prefix', addressOf('prefix', prefix))] : []),
    table(['Name', 'Kind', 'Items', 'Size'], rows),
  ];
}

/** @returns {import('./views.js').View} */
export function list() {
  const [containing, prefix] = [field('containing', ''), field('prefix', '', place().name)];
  const order = menu('order', {'': 'By name', largest: 'Largest'});
  const controls = form([labelled('Name contains', containing), labelled('Name starts with', prefix), labelled('Order', order)]);
  controls.className = 'fields';

  let nextToken = '';
  const previous = button('Previous', () => turnTo(pageTokens().slice(0, -1)));
  // A second click before the page arrives must not add its token twice.
  const next = button('Next', () => turnTo([...new Set([...pageTokens(), nextToken])]));
  previous.disabled = next.disabled = true;
  containing.oninput = prefix.oninput = order.onchange = () => {
    nextToken = '';
    revise({containing: containing.value, order: order.value, after: []}, {name: prefix.value, isStep: false});
  };

  async function turnedPage() {
    const asked = location.hash;
    previous.disabled = pageTokens().length === 0;
    const page = await call('list', {
      prefix: place().name,
      containing: option('containing') || undefined,
      largest: option('order') === 'largest',
      page_size: 50,
      page_token: pageTokens().at(-1),
      count: true,
    });
    if (asked === location.hash) nextToken = page.next_page_token;
    next.disabled = !nextToken;
    return results(page);
  }
  const {element, refresh} = live('', () => turnedPage().catch(refusal));
  return {element: card('Sketches', controls, element, make('div', 'pager', previous, next)), refresh};
}
