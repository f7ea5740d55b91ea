// Picks the view for the address, keeps it current, and says when it cannot.

import {ApiError, token} from './api.js';
import {dropCharts} from './charts.js';
import {list} from './list.js';
import {overview} from './overview.js';
import {field, form, make, show} from './parts.js';
import {sketch} from './sketch.js';

const REFRESH_MILLIS = 2000;

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const notice = /** @type {HTMLElement} */ (document.getElementById('notice'));

/** @type {import('./parts.js').View} */
let view;
let timer = 0;
let latestRound = 0;

function tokenForm() {
  const input = field('Token');
  input.type = 'password';
  input.pattern = '\\s*[!-~]+\\s*';
  return form(input, 'Use', () => {
    token.set(input.value.trim());
    refresh();
  });
}

/** @param {ApiError} error */
function explain({status, message}) {
  if (status === 401) {
    return [make('h2', '', token.get() ? 'The server does not know that token.' : 'This server needs a token.'), tokenForm()];
  }
  if (status === 403 && token.get()) {
    return [make('h2', '', `Not allowed: ${message}. Sketches lists what it may read.`), tokenForm()];
  }
  return [make('span', 'text', message[0].toUpperCase() + message.slice(1))];
}

async function refresh() {
  clearTimeout(timer);
  const round = ++latestRound;
  /** @type {Node[]} */
  let trouble = [];
  try {
    await view.refresh();
  } catch (error) {
    trouble = error instanceof ApiError ? explain(error) : [make('span', '', `The page failed: ${error}`)];
  }
  if (round !== latestRound) return;
  show(notice, ...trouble);
  main.classList.toggle('stale', trouble.length > 0);
  if (!document.hidden) timer = window.setTimeout(refresh, REFRESH_MILLIS);
}

function route() {
  const [, page, rest = ''] = location.hash.match(/^#\/(\w+)(?:\/(.*))?$/) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const name = new URLSearchParams(`name=${rest.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? '';
  dropCharts();
  view = page === 'sketch' ? sketch(name) : page === 'list' ? list(name, refresh) : overview();
  document.title = page === 'sketch' ? `${name} · sketchd` : 'sketchd';
  main.replaceChildren(view.element);
  refresh();
}

window.addEventListener('hashchange', route);
document.addEventListener('visibilitychange', refresh);
route();
