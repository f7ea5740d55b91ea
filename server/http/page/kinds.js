// For each question, the view that answers it.

import {kindOf} from './api.js';
import {blocklist} from './blocklist.js';
import {distribution} from './distribution.js';
import * as format from './format.js';
import {bar, card, meter, moreRows, note, rowLimit, table, text, tile, verdict} from './parts.js';
import {live, questionBox, stack} from './views.js';

/** @typedef {(subject: import('./subject.js').Subject) => import('./views.js').View} KindView */

/** @param {import('./api.js').Info} info */
function filterTiles(info) {
  const {fill, error, spec} = info;
  const promised = spec[kindOf(info)].error;
  const share = Number(fill.distinct_items) / Number(fill.capacity) || 0;
  const grows = fill.most_items !== fill.capacity;
  const held = note(`${format.count(fill.distinct_items)} of ${format.count(fill.capacity)} distinct items; then it `,
    grows ? `grows, up to ${format.count(fill.most_items)}` : 'refuses more');
  return [
    tile(spec.window ? 'Fill of the fullest slice' : 'Fill', format.percent(share), grows ? bar([share, 'accent']) : meter(share),
      fill.capacity === '0' ? '' : held),
    tile('False positives', format.number(error), bar([error / promised, 'accent']),
      note(`of at most ${format.number(promised)} promised`)),
  ];
}

/** @type {KindView} */
const filter = (subject) => stack(
  live('row wide', async () => (subject.isPrefix ? [] : filterTiles(subject.info))),
  questionBox('Was it added?', 'An item', async (item) => {
    const {present, error} = (await subject.ask({contains: {texts: [item]}})).contains;
    return present[0]
      ? [verdict('good', 'Yes'), note(`An item that was not added gets a yes with a chance of ${format.number(error)}.`)]
      : [verdict('', 'No'), note('That is certain.')];
  }));

/** @type {KindView} */
const countmin = ({ask}) => stack(
  live('row wide', async () => {
    const {count} = await ask({count: {}});
    return [
      tile('Total weight', format.count(count.total_weight)),
      tile('Most that a count is over', format.count(count.max_overcount), note(`with confidence ${count.confidence}; never under`)),
    ];
  }),
  questionBox('How often was it added?', 'An item', async (item) => {
    const {estimates: [estimate], max_overcount} = (await ask({count: {texts: [item]}})).count;
    const least = Math.max(0, Number(estimate) - Number(max_overcount));
    return [verdict('', format.count(estimate)), note(`The true count is no more, and likely at least ${format.count(least)}.`)];
  }));

/** @type {KindView} */
const hll = ({ask}) => live('row', async () => {
  const {estimate, lower, upper} = (await ask({distinct: {}})).distinct;
  return [tile('Distinct items', format.count(estimate),
    note(`between ${format.count(lower)} and ${format.count(upper)}, with confidence 0.95`))];
});

/** @type {KindView} */
const minhash = (subject) => stack(hll(subject),
  questionBox('Overlap with another set', 'The name of another MinHash', async (other) => {
    const [{similarity}, {distinct}] = await Promise.all([subject.ask({similarity: {names: [other]}}), subject.ask({distinct: {}})]);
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
const topk = ({ask, info}) => live('stack', async () => {
  const {rows, max_unlisted, total_weight} = (await ask({top: {k: rowLimit()}})).top;
  if (rows.length === 0) return [card('Top items', note('There are none.'))];
  const most = Math.max(...rows.map((row) => Number(row.upper)));
  return [card('Top items',
    table(['Item', '', 'Count'], rows.map((row) => {
      const gap = Number(row.upper) - Number(row.lower);
      return [text(row.text), bar([Number(row.lower) / most, 'accent'], [gap / most, 'doubt']),
        format.count(row.lower) + (gap ? ` to ${format.count(row.upper)}` : '')];
    })),
    note(`Any other item has at most ${format.count(max_unlisted)}, of a total of ${format.count(total_weight)}.`),
    ...moreRows(rows.length === rowLimit() && rows.length < Number(info.spec.topk.k) && max_unlisted !== '0'))];
});

/** @type {KindView} */
const lsh = (subject) => stack(
  live('row', async () => (subject.isPrefix ? [] : [tile('Documents', format.count(subject.info.items_added))])),
  questionBox('Documents like a text', 'A text', async (typed) => {
    const {matches} = (await subject.ask({similar: {document: {text: typed}, limit: rowLimit() + 1}})).similar;
    if (matches.length === 0) return [note(`None is ${format.percent(subject.info.spec.lsh.threshold)} alike.`)];
    const rows = matches.slice(0, rowLimit()).map((match) => [text(match.text), format.percent(match.similarity)]);
    return [table(['Document', 'Similarity'], rows), ...moreRows(matches.length > rows.length)];
  }));

/** @type {Record<string, KindView>} The most particular come first, since a kind may answer several. */
export const VIEWS = {
  check: blocklist, similar: lsh, distribution, top: topk, similarity: minhash, distinct: hll, contains: filter, count: countmin,
};
