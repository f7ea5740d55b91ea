// One answer for each sketch or group under a prefix, as a table.

import {option, optionsWith} from './address.js';
import {VERDICTS} from './blocklist.js';
import * as format from './format.js';
import {card, linkTo, moreRows, note, rowLimit, table, text} from './parts.js';
import {coverage} from './slices.js';
import {askedQuantiles, askedRanks} from './subject.js';
import {live, questionBox} from './views.js';

/**
 * @typedef {import('./api.js').Answer} Answer
 * @typedef {{question: object, header: string[], cells: (answer: Answer) => import('./dom.js').Child[]}} Columns
 * @typedef {{hint?: string, columns: (typed: string) => Columns}} Comparison With a `hint`, it needs something typed.
 */

/** @returns {Columns} */
function distributionColumns() {
  const [quantiles, ranks] = [askedQuantiles(), askedRanks()];
  return {
    question: {distribution: {quantiles, ranks}},
    header: ['Count', ...quantiles.map(format.quantileName), ...ranks.map((value) => `At most ${value}`)],
    cells: ({distribution: one}) => (one.total_weight === '0'
      ? ['0', ...[...quantiles, ...ranks].map(() => '–')]
      : [format.count(one.total_weight), ...one.quantiles.map(format.finely(one.max - one.min || Infinity)), ...one.ranks.map(format.rank)]),
  };
}

/** @type {Comparison} */
const distinct = {
  columns: () => ({
    question: {distinct: {}},
    header: ['Distinct items', 'At least', 'At most'],
    cells: ({distinct: {estimate, lower, upper}}) => [estimate, lower, upper].map(format.count),
  }),
};

/** @type {Record<string, Comparison>} */
const COMPARISONS = {
  distinct,
  similarity: distinct,
  distribution: {columns: distributionColumns},
  top: {
    columns: () => ({
      question: {top: {k: 1}},
      header: ['Top item', 'Its count', 'Total'],
      cells: ({top: {rows: [row], total_weight}}) => [...row ? [text(row.text), format.count(row.lower)] : ['–', '–'], format.count(total_weight)],
    }),
  },
  contains: {
    hint: 'An item',
    columns: (item) => ({
      question: {contains: {texts: [item]}},
      header: ['Was it added?'],
      cells: ({contains}) => [contains.present[0] ? 'Yes' : 'No'],
    }),
  },
  count: {
    hint: 'An item',
    columns: (item) => ({
      question: {count: {texts: [item]}},
      header: ['Count', 'Over by at most'],
      cells: ({count}) => [count.estimates[0], count.max_overcount].map(format.count),
    }),
  },
  similar: {
    hint: 'A text',
    columns: (typed) => ({
      question: {similar: {document: {text: typed}, limit: 1}},
      header: ['Closest document', 'Similarity'],
      cells: ({similar: {matches: [match]}}) => (match ? [text(match.text), format.percent(match.similarity)] : ['–', '–']),
    }),
  },
  check: {
    hint: 'A URL',
    columns: (url) => ({
      question: {check: {texts: [url]}},
      header: ['Verdict'],
      cells: ({check}) => [VERDICTS[check.verdicts[0]][1]],
    }),
  },
};

/**
 * @param {import('./subject.js').Subject} subject
 * @param {string} asked The kind's question.
 */
export function groups({ask}, asked) {
  const by = option('by');
  const isEach = by === 'each';
  const title = isEach ? 'Each sketch' : `By part ${by} of the name`;
  const {hint, columns} = COMPARISONS[asked];

  async function answer(typed = '') {
    const {question, header, cells} = columns(typed);
    const {groups} = await ask({...question, ...isEach ? {each: true} : {group_by: by}});
    const sameQuestion = optionsWith({by: '', rows: ''});
    const rows = groups.slice(0, rowLimit()).map((one) => [isEach ? linkTo(one.group, sameQuestion) : text(one.group), ...cells(one)]);
    const windows = groups.filter((one) => one.start);
    return [
      table([isEach ? 'Name' : 'Group', ...header], rows),
      ...moreRows(groups.length > rows.length),
      ...windows.length ? [note(coverage(windows))] : [],
    ];
  }
  return hint ? questionBox(title, hint, answer) : live('stack', async () => [card(title, ...await answer())]);
}
