// The server as a whole.

import {call, kindOf} from './api.js';
import {timeChart} from './charts.js';
import {make, show} from './dom.js';
import * as format from './format.js';
import {card, link, linkTo, meter, note, table, tile} from './parts.js';
import {ratesBetween} from './rates.js';
import {latestStatus, readings} from './status.js';
import {live, stack} from './views.js';

/**
 * @typedef {import('./api.js').Status} Status
 * @typedef {import('./views.js').View} View
 */

/** @param {number | null | undefined} seconds */
const latency = (seconds) => (seconds ? format.duration(seconds) : '–');

/**
 * @param {Status} status
 * @param {import('./rates.js').Rates} [rates]
 */
function tiles(status, rates) {
  const failure = status.snapshot_failure;
  return [
    tile('Items a second', rates ? format.count(rates.items) : '–',
      note(rates ? `in ${format.count(rates.calls)} calls` : 'measuring')),
    tile('Latency, p99', latency(rates?.p99), note(`median ${latency(rates?.p50)}`)),
    tile('Memory', format.bytes(status.memory_bytes),
      meter(Number(status.memory_bytes) / Number(status.max_memory_bytes)),
      note(`of ${format.bytes(status.max_memory_bytes)}`)),
    tile('Last snapshot', status.saved_at ? format.ago(status.saved_at, status.now) : 'None yet',
      failure ? make('p', 'bad', failure) : note(`${format.bytes(status.log_bytes)} of log since`)),
  ];
}

/** @param {Status} status */
function methods(status) {
  const [before, after] = readings.slice(-2);
  const names = new Set(status.methods.filter((one) => one.transport !== 'http').map((one) => one.method));
  const rows = [...names].map((method) => {
    const rates = after && ratesBetween(before, after, method);
    return [method, ...rates ? [rates.calls, rates.items, rates.errors].map(format.number) : ['–', '–', '–'], latency(rates?.p99)];
  });
  return card('Calls, a second', rows.length ? table(['Method', 'Calls', 'Items', 'Errors', 'p99'], rows) : note('None yet.'));
}

/** @param {Status} status */
function kinds(status) {
  const held = Object.entries(status.kinds).filter(([, count]) => count !== '0').sort()
    .map(([kind, count]) => `${format.count(count)} ${kind}`).join(', ');
  return status.topology ? `Of the cluster's sketches, this server holds ${held || 'none'}. The other figures are its own.` : held;
}

/**
 * They are counted as the list counts them. In a cluster, the status has only this server's.
 * @param {Status} [status]
 */
async function sketches(status) {
  const {sketches, total} = await call('list', {page_size: 12, count: true});
  if (status && total === '0') return card('There are no sketches yet', 'Make one with ', make('code', '', 'sketchctl create hll visitors'));
  return card(format.counted(total, 'sketch', 'sketches'),
    table(['Name', 'Kind', 'Items'], sketches.map((one) => [linkTo(one.name), kindOf(one), format.count(one.items_added)])),
    note(sketches.length < Number(total) ? link('List them all', '#/list') : ''),
    note(status ? kinds(status) : "These are what your token may read. The server's own figures need one that may read every name."));
}

/** @returns {View} */
function traffic() {
  const top = make('div', 'row');
  const rate = timeChart('Items a second', 'line');
  const delay = timeChart('Latency', 'line', (seconds) => (seconds ? format.duration(seconds) : '0'));
  const element = make('div', 'stack', top, make('div', 'row wide', rate.element, delay.element));
  element.hidden = true;

  async function refresh() {
    const status = latestStatus();
    element.hidden = !status;
    if (!status) return;
    const rates = readings.slice(1).map((after, i) => ratesBetween(readings[i], after));
    const times = readings.slice(1).map((one) => one.now);
    show(top, ...tiles(status, rates.at(-1)));
    rate.draw(times, {items: rates.map((one) => one?.items ?? null)});
    delay.draw(times, {median: rates.map((one) => one?.p50 ?? null), p99: rates.map((one) => one?.p99 ?? null)});
  }
  return {element, refresh};
}

export const overview = () => stack(traffic(), live('row wide', async () => {
  const status = latestStatus();
  return [await sketches(status), ...status ? [methods(status)] : []];
}));
