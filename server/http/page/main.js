// Picks the view for the address, keeps it current, and says when it cannot.

import {place} from './address.js';
import {ApiError, token} from './api.js';
import {dropUnusedCharts} from './charts.js';
import {make, show} from './dom.js';
import * as format from './format.js';
import {list} from './list.js';
import {overview} from './overview.js';
import {sketch} from './sketch.js';
import {readStatus, writeTroubles} from './status.js';

const REFRESH_MILLIS = 2000;
const PATIENCE_MILLIS = 3000;

const [main, notice, signIn, signOut] = ['main', '#notice', '#sign-in', '#sign-out']
  .map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** @type {import('./views.js').View} */
let view;
let timer = 0;
let latestRound = 0;

/** @param {unknown} error */
function explain(error) {
  if (!(error instanceof ApiError)) return `The page failed: ${error}`;
  if (error.status === 401) return token.get() ? 'The server does not know that token.' : 'This server needs a token.';
  if (error.status === 403 && token.get()) return `Your token does not allow this: ${error.message}.`;
  return format.capitalized(error.message);
}

/** @param {string} [staleness] Why what is shown is out of date, if it is. */
function announce(staleness) {
  show(notice, ...staleness ? [make('p', '', staleness)] : [], ...writeTroubles().map((words) => make('p', 'bad', words)));
  main.classList.toggle('stale', Boolean(staleness));
}

async function refresh() {
  const round = ++latestRound;
  clearTimeout(timer);
  timer = setTimeout(announce, PATIENCE_MILLIS, 'The server is not answering, so this is out of date.');
  const error = await readStatus().then(() => view.refresh()).catch((error) => error);
  if (round !== latestRound) return;
  clearTimeout(timer);
  announce(error && explain(error));
  signIn.hidden = !(error?.status === 401 || (error?.status === 403 && token.get()));
  signOut.hidden = !token.get();
  document.title = [place().name, 'sketchd'].filter(Boolean).join(' · ');
  dropUnusedCharts();
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MILLIS);
}

async function route() {
  const scroll = history.state?.scroll ?? 0;
  const {page} = place();
  const routed = view = page === 'sketch' || page === 'prefix' ? sketch() : page === 'list' ? list() : overview();
  main.replaceChildren(view.element);
  await refresh();
  if (view === routed) scrollTo(0, scroll);
}

// The browser would restore the scroll too soon, before the view has its rows.
history.scrollRestoration = 'manual';
for (const event of ['scrollend', 'click']) {
  document.addEventListener(event, () => history.replaceState({scroll: scrollY}, ''), {capture: true});
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (signIn.querySelector('input'));
  token.set(input.value.trim());
  input.value = '';
  route();
};
signOut.onclick = () => {
  token.forget();
  location.reload();
};
window.addEventListener('hashchange', route);
window.addEventListener('revise', refresh);
document.addEventListener('visibilitychange', refresh);
route();
