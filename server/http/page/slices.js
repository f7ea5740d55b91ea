// A window: the time that its answer covers, and its slices over that time.

import {timeChart} from './charts.js';
import {make, show} from './dom.js';
import * as format from './format.js';
import {note} from './parts.js';
import {sum} from './rates.js';
import {askedQuantiles, hasSpan} from './subject.js';

/**
 * @typedef {import('./api.js').Answer} Answer
 * @typedef {{title: string, type: 'line' | 'bar', question: object,
 *   lines: Record<string, (slice: Answer) => number | string | undefined>}} Series
 */

/**
 * @param {string} asked The kind's question.
 * @returns {Series}
 */
function seriesFor(asked) {
  if (asked === 'distribution') {
    const quantiles = askedQuantiles([0.5, 0.99]);
    const lines = Object.fromEntries(quantiles.map((fraction, i) =>
      [format.quantileName(fraction), (/** @type {Answer} */ slice) => slice.distribution.quantiles[i]]));
    return {title: 'Percentiles', type: 'line', question: {distribution: {quantiles}}, lines};
  }
  if (asked === 'distinct' || asked === 'similarity') {
    return {title: 'Distinct items', type: 'bar', question: {distinct: {}}, lines: {distinct: (slice) => slice.distinct.estimate}};
  }
  // Every answer has the number of items, so this asks for as little else as it can.
  const question = {[asked]: asked === 'top' ? {k: 1} : {}};
  return {title: 'Items added', type: 'bar', question, lines: {items: (slice) => slice.items_added}};
}

/** @param {Answer[]} parts The answer's slices or groups. */
export function coverage(parts) {
  const times = parts.flatMap(({start, end}) => [start, end]).sort((a, b) => Date.parse(a) - Date.parse(b));
  const time = `from ${format.moment(times[0])} to ${format.moment(times[times.length - 1])}`;
  const items = sum(parts.map((part) => Number(part.items_added)));
  if (items > 0) return `The answer is for ${format.counted(items, 'item', 'items')}, ${time}.`;
  return hasSpan() ? `Nothing was added ${time}.` : `The window is empty. It runs ${time}, and any older items have aged out.`;
}

/**
 * @param {import('./subject.js').Subject} subject
 * @param {string} asked The kind's question.
 * @param {import('./views.js').View} answer It goes between the two.
 * @returns {import('./views.js').View}
 */
export function withSlices({ask}, asked, answer) {
  const {title, type, question, lines} = seriesFor(asked);
  const covered = make('div');
  const {element, draw} = timeChart(`${title} in each slice`, type);

  async function refresh() {
    const [{slices}] = await Promise.all([ask({...question, by_slice: true}), answer.refresh()]);
    show(covered, note(coverage(slices)));
    draw(slices.map((slice) => slice.start), Object.fromEntries(Object.entries(lines).map(([label, value]) =>
      [label, slices.map(value).map((one) => (one === undefined ? null : Number(one)))])));
  }
  return {element: make('div', 'stack', covered, answer.element, element), refresh};
}
