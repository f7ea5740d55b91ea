// For each question, the view that answers it.

import {ask, call, kindOf} from './api.js';
import {chart} from './charts.js';
import * as format from './format.js';
import {bar, card, live, make, meter, note, questionBox, stack, table, text, tile} from './parts.js';

/**
 * @typedef {import('./parts.js').View} View
 * @typedef {(name: string, info: () => import('./api.js').Info) => View} KindView `info` gives the latest.
 */

/**
 * @param {string} look
 * @param {string} words
 */
const verdict = (look, words) => make('p', `figure ${look}`, words);

/** @type {KindView} */
const filter = (name, info) => stack(
  live('row wide', async () => {
    const {fill, error, spec} = info();
    const promised = spec[kindOf(info())].error;
    const share = Number(fill.distinct_items) / Number(fill.capacity) || 0;
    const grows = fill.most_items !== fill.capacity;
    return [
      tile(spec.window ? 'Fill of the fullest slice' : 'Fill', format.percent(share), grows ? bar([share, 'accent']) : meter(share),
        fill.capacity === '0' ? note('The window is empty.') : note(`${format.count(fill.distinct_items)} of ${format.count(fill.capacity)} distinct items; then it `,
          grows ? `grows, up to ${format.count(fill.most_items)}` : 'refuses more')),
      tile('False positives', format.number(error), bar([error / promised, 'accent']),
        note(`of at most ${format.number(promised)} promised`)),
    ];
  }),
  questionBox('Was it added?', 'An item', async (item) => {
    const {present, error} = (await ask(name, {contains: {texts: [item]}})).contains;
    return present[0]
      ? [verdict('good', 'Yes'), note(`An item that was not added gets a yes with a chance of ${format.number(error)}.`)]
      : [verdict('', 'No'), note('That is certain.')];
  }));

/** @type {KindView} */
const countmin = (name) => stack(
  live('row wide', async () => {
    const {count} = await ask(name, {count: {}});
    return [
      tile('Total weight', format.count(count.total_weight)),
      tile('Most that a count is over', format.count(count.max_overcount), note(`with confidence ${count.confidence}; never under`)),
    ];
  }),
  questionBox('How often was it added?', 'An item', async (item) => {
    const {estimates: [estimate], max_overcount} = (await ask(name, {count: {texts: [item]}})).count;
    const least = Math.max(0, Number(estimate) - Number(max_overcount));
    return [verdict('', format.count(estimate)), note(`The true count is no more, and likely at least ${format.count(least)}.`)];
  }));

/** @type {KindView} */
const hll = (name) => live('row', async () => {
  const {estimate, lower, upper} = (await ask(name, {distinct: {}})).distinct;
  return [tile('Distinct items', format.count(estimate),
    note(`between ${format.count(lower)} and ${format.count(upper)}, with confidence 0.95`))];
});

/** @type {KindView} */
const minhash = (name, info) => stack(hll(name, info),
  questionBox('Overlap with another set', 'The name of another MinHash', async (other) => {
    const [{similarity}, {distinct}] = await Promise.all([ask(name, {similarity: {names: [other]}}), ask(name, {distinct: {}})]);
    const [both, either] = [similarity.in_both, similarity.in_either].map((one) => Number(one.estimate));
    const here = Math.max(0, Math.min(Number(distinct.estimate), either) - both);
    const there = either - both - here;
    return [
      verdict('', `${format.percent(similarity.jaccard)} alike`),
      note(`between ${format.percent(similarity.lower)} and ${format.percent(similarity.upper)}`),
      bar([here / either, 'doubt'], [both / either, 'accent'], [there / either, 'doubt']),
      table(['Only here', 'In both', 'Only there'], [[here, both, there].map(format.count)]),
    ];
  }));

/** @type {KindView} */
const topk = (name) => live('stack', async () => {
  const {rows, max_unlisted, total_weight} = (await ask(name, {top: {k: 20}})).top;
  const most = Math.max(...rows.map((row) => Number(row.upper)));
  return [card('Top items', ...rows.length ? [
    table(['Item', '', 'Count'], rows.map((row) => {
      const gap = Number(row.upper) - Number(row.lower);
      return [text(row.text), bar([Number(row.lower) / most, 'accent'], [gap / most, 'doubt']),
        format.count(row.lower) + (gap ? ` to ${format.count(row.upper)}` : '')];
    })),
    note(`Any other item has at most ${format.count(max_unlisted)}, of a total of ${format.count(total_weight)}.`),
  ] : [note('Nothing has been added.')])];
});

/** @type {KindView} */
function tdigest(name) {
  const BINS = 40;
  const marks = {Median: 0.5, p90: 0.9, p99: 0.99, 'p99.9': 0.999};
  const shape = chart('Distribution, from p0.5 to p99.5', 'bar', format.percent);
  const figures = live('row', async () => {
    const {distribution} = await ask(name, {distribution: {quantiles: [0.005, 0.995, ...Object.values(marks)]}});
    shape.element.hidden = distribution.total_weight === '0';
    if (shape.element.hidden) return [card('Percentiles', note('Nothing has been added.'))];
    const [low, high, ...values] = distribution.quantiles;
    const edges = low === high ? [low] : Array.from({length: BINS + 1}, (_, i) => low * (1 - i / BINS) + high * (i / BINS));
    const {ranks} = (await ask(name, {distribution: {ranks: edges}})).distribution;
    const number = format.finely(high - low || distribution.max - distribution.min);
    shape.draw(edges.map(number), {share: ranks.map((rank, i) => rank - (ranks[i - 1] ?? 0))});
    return [
      ...Object.keys(marks).map((mark, i) => tile(mark, number(values[i]))),
      tile('Maximum', number(distribution.max),
        note(`minimum ${number(distribution.min)}, mean ${number(distribution.mean)}`)),
    ];
  });
  return {element: make('div', 'stack', figures.element, shape.element), refresh: figures.refresh};
}

/** @type {KindView} */
const lsh = (name, info) => stack(
  live('row', async () => [tile('Documents', format.count(info().items_added))]),
  questionBox('Documents like a text', 'A text', async (typed) => {
    const {matches} = (await ask(name, {similar: {document: {text: typed}, limit: 20}})).similar;
    return [matches.length
      ? table(['Document', 'Similarity'], matches.map((match) => [text(match.text), format.percent(match.similarity)]))
      : note(`None is ${format.percent(info().spec.lsh.threshold)} alike.`)];
  }));

/** @type {Record<string, string>} */
const SCOPES = {
  SCOPE_URL: 'the page', SCOPE_DIRECTORY: 'all under', SCOPE_HOST: 'the host', SCOPE_DOMAIN: 'the domain and subdomains of',
  SCOPE_ADBLOCK: 'the pattern', SCOPE_RANGE: 'the addresses',
};

/** @type {Record<string, [look: string, word: string, reason: string]>} */
const VERDICTS = {
  VERDICT_BLOCKED: ['bad', 'Blocked', ''],
  VERDICT_ALLOWED: ['good', 'Allowed', ''],
  VERDICT_CLEAN: ['good', 'Clean', 'No rule covers it.'],
  VERDICT_INVALID: ['', 'Invalid', 'A browser would not fetch this from a host.'],
};

const FATES = {
  published: 'Published',
  in_part: 'Published in part',
  too_wide: 'Left out, since a browser would widen them',
  inexpressible: 'Left out, since the protocol cannot say them',
  allowed: 'Left out, since they are allowed',
};

/** @type {KindView} */
const blocklist = (name, info) => stack(
  questionBox('Why is a URL blocked?', 'A URL', async (url) => {
    const {verdicts, matches: [match]} = (await ask(name, {check: {texts: [url]}})).check;
    const [look, word, reason] = VERDICTS[verdicts[0]];
    return [verdict(look, word), match
      ? note('A rule from ', make('b', 'text', match.source), ` covers ${SCOPES[match.rule.scope]} `, make('code', 'text', match.rule.text))
      : note(reason)];
  }),
  live('stack', async () => {
    const {sources, checked, blocked, publications} = await call('sources', {name});
    const rows = sources.map((source) => [text(source.name), format.count(source.rules), format.ago(source.loaded_at)]);
    return [
      make('div', 'row', tile('Rules', format.count(info().items_added)),
        tile('URLs blocked', format.count(blocked), note(`of ${format.count(checked)} checked since the start`))),
      card('Sources', rows.length ? table(['Source', 'Rules', 'Loaded'], rows) : note('No feed has been loaded.')),
      ...publications.map((one) => card(`Published to browsers as ${one.name}`,
        table(['Rules that are', 'Count'], Object.entries(FATES).map(([fate, words]) => [words, format.count(one[fate])])))),
    ];
  }));

/** @type {Record<string, KindView>} */
export const VIEWS = {
  contains: filter, count: countmin, distinct: hll, similarity: minhash, top: topk, distribution: tdigest, clusters: lsh, check: blocklist,
};
