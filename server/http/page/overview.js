// The server as a whole. Rates are of gRPC calls, so the page's own do not show.

import {call, kindOf} from './api.js';
import {chart} from './charts.js';
import * as format from './format.js';
import {card, linkTo, make, meter, note, show, table, tile} from './parts.js';

/**
 * @typedef {import('./api.js').Status} Status
 * @typedef {{calls: number, items: number, errors: number, p50: number | null, p99: number | null}} Rates
 */

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * @param {number[]} bounds
 * @param {number[]} counts
 * @param {number} fraction
 */
function quantile(bounds, counts, fraction) {
  let rank = fraction * sum(counts);
  if (rank === 0) return null;
  let bucket = 0;
  for (; bucket < bounds.length - 1 && counts[bucket] < rank; ++bucket) rank -= counts[bucket];
  const low = bounds[bucket - 1] ?? 0;
  return low + (bounds[bucket] - low) * Math.min(1, rank / counts[bucket]);
}

/**
 * @param {Status} before
 * @param {Status} after
 * @param {string} [name] One method, or else all.
 * @returns {Rates}
 */
function ratesBetween(before, after, name) {
  const seconds = (Date.parse(after.now) - Date.parse(before.now)) / 1000;
  /** @param {(method: import('./api.js').Method) => number | string} figure */
  const rate = (figure) => {
    const [then, now] = [before, after].map((status) => sum(status.methods
      .filter((one) => one.transport !== 'http' && one.method === (name ?? one.method))
      .map((one) => Number(figure(one)))));
    return (now - then) / seconds;
  };
  const {bounds, counts} = after.methods[0]?.timings ?? {bounds: [], counts: []};
  const recent = counts.map((_, bucket) => rate((one) => one.timings.counts[bucket]));
  return {
    calls: rate((one) => one.calls),
    items: rate((one) => one.items),
    errors: rate((one) => sum(Object.values(one.errors).map(Number))),
    p50: quantile(bounds, recent, 0.5),
    p99: quantile(bounds, recent, 0.99),
  };
}

/** @param {number | null | undefined} seconds */
const latency = (seconds) => (seconds ? format.duration(seconds) : '–');

/**
 * @param {Status} status
 * @param {Rates} [rates]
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
    tile('Last snapshot', status.saved_at ? format.ago(status.saved_at, Date.parse(status.now)) : 'None yet',
      failure ? make('p', 'bad', failure) : note(`${format.bytes(status.log_bytes)} of log since`)),
  ];
}

/**
 * @param {Status} before
 * @param {Status} after
 */
function methods(before, after) {
  const names = new Set(after.methods.filter((one) => one.transport !== 'http').map((one) => one.method));
  const rows = [...names].map((method) => {
    const rates = ratesBetween(before, after, method);
    return [method, ...[rates.calls, rates.items, rates.errors].map((rate) => format.number(rate || 0)), latency(rates.p99)];
  });
  return card('Calls, a second', rows.length ? table(['Method', 'Calls', 'Items', 'Errors', 'p99'], rows) : note('None yet.'));
}

/** @param {Status} status */
async function sketches(status) {
  const page = await call('list', {page_size: 12});
  const kinds = Object.entries(status.kinds).filter(([, count]) => count !== '0').sort();
  return card(`${format.count(status.sketches)} sketches`,
    table(['Name', 'Kind', 'Items'], page.sketches.map((one) => [linkTo(one.name), kindOf(one), format.count(one.items_added)])),
    note(kinds.map(([kind, count]) => `${format.count(count)} ${kind}`).join(', ')));
}

/** @type {Status[]} It outlives the view, so the charts keep their past. */
const history = [];

/** @returns {import('./parts.js').View} */
export function overview() {
  const alerts = make('div', 'stack');
  const top = make('div', 'row');
  const bottom = make('div', 'row wide');
  const rate = chart('Items a second', 'line');
  const delay = chart('Latency', 'line', (seconds) => (seconds ? format.duration(seconds) : '0'));

  async function refresh() {
    const status = await call('status');
    if (history.at(-1)?.started_at !== status.started_at) history.length = 0;
    if (history.at(-1)?.now !== status.now) history.push(status);
    history.splice(0, history.length - 150);
    const rates = history.slice(1).map((after, i) => ratesBetween(history[i], after));
    const times = history.slice(1).map((one) => format.clock(one.now));
    const isEmpty = status.sketches === '0';

    show(alerts,
      ...status.write_failure ? [card('Writes are refused', make('p', 'bad', status.write_failure))] : [],
      ...isEmpty ? [card('There are no sketches yet', 'Make one with ', make('code', '', 'sketchctl create hll visitors'))] : []);
    show(top, ...tiles(status, rates.at(-1)));
    rate.draw(times, {items: rates.map((one) => one.items)});
    delay.draw(times, {median: rates.map((one) => one.p50), p99: rates.map((one) => one.p99)});
    show(bottom, ...isEmpty ? [] : [await sketches(status)], methods(history.at(-2) ?? status, status));
  }
  return {element: make('div', 'stack', alerts, top, make('div', 'row wide', rate.element, delay.element), bottom), refresh};
}
