// One sketch: its facts, its kind's view and, for a window, its slices over time.

import {ask, call, kindOf} from './api.js';
import {chart} from './charts.js';
import * as format from './format.js';
import {VIEWS} from './kinds.js';
import {make, note, show, stack} from './parts.js';

/**
 * @typedef {import('./parts.js').View} View
 * @typedef {{title: string, question: object,
 *   lines: Record<string, (slice: import('./api.js').Answer) => number | string | undefined>}} Series
 */

/**
 * @param {object} question Any that the kind answers.
 * @returns {Series}
 */
const added = (question) => ({title: 'Items added', question, lines: {items: (slice) => slice.items_added}});

/** @type {Series} */
const distinct = {title: 'Distinct items', question: {distinct: {}}, lines: {distinct: (slice) => slice.distinct.estimate}};

/** @type {Record<string, Series>} */
const SERIES = {
  contains: added({contains: {}}),
  count: added({count: {}}),
  top: added({top: {k: 1}}),
  distinct,
  similarity: distinct,
  distribution: {
    title: 'Percentiles',
    question: {distribution: {quantiles: [0.5, 0.99]}},
    lines: {median: (slice) => slice.distribution.quantiles[0], p99: (slice) => slice.distribution.quantiles[1]},
  },
};

/**
 * @param {string} name
 * @param {Series} series
 * @returns {View}
 */
function overTime(name, {title, question, lines}) {
  const {element, draw} = chart(`${title} in each slice`, Object.keys(lines).length > 1 ? 'line' : 'bar');
  async function refresh() {
    const {slices} = await ask(name, {...question, by_slice: true});
    const isLong = Date.now() - Date.parse(slices[0].start) > 86_400_000;
    draw(slices.map(({start}) => (isLong ? `${new Date(start).toLocaleDateString()} ` : '') + format.clock(start)),
      Object.fromEntries(Object.entries(lines).map(([label, value]) =>
        [label, slices.map(value).map((one) => (one === undefined ? null : Number(one)))])));
  }
  return {element, refresh};
}

/** @param {import('./api.js').Info} info */
function facts(info) {
  return [
    kindOf(info),
    info.spec.window && `the last ${format.duration(parseFloat(info.spec.window.length))}`,
    `${format.count(info.items_added)} items`,
    format.bytes(info.bytes),
    info.expires_at && `expires ${new Date(info.expires_at).toLocaleString()}`,
  ].filter(Boolean).join(' · ');
}

/**
 * @param {string} name
 * @returns {View}
 */
export function sketch(name) {
  const [heading, body, promise] = [make('div'), make('div'), make('div')];
  /** @type {import('./api.js').Info} */
  let info;
  /** @type {View} */
  let view;

  async function refresh() {
    const before = JSON.stringify(info?.spec);
    info = (await call('info', {name})).sketch;
    if (JSON.stringify(info.spec) !== before) {
      // The last that has a view is the most particular.
      const [question] = info.questions.filter((one) => one in VIEWS).slice(-1);
      view = stack(VIEWS[question](name, () => info), ...info.spec.window ? [overTime(name, SERIES[question])] : []);
      body.replaceChildren(view.element);
    }
    show(heading, make('h1', '', name), note(facts(info)));
    show(promise, note(info.guarantee));
    await view.refresh();
  }
  return {element: make('div', 'stack', heading, body, promise), refresh};
}
