// A t-digest or a histogram: its quantiles, the ranks of values, and its shape.

import {chart} from './charts.js';
import {make} from './dom.js';
import * as format from './format.js';
import {card, note, tile} from './parts.js';
import {askedQuantiles, askedRanks} from './subject.js';
import {live} from './views.js';

const BINS = 40;

/** @param {import('./api.js').Answer['distribution']} distribution */
function accuracy({relative_error, error}) {
  if (relative_error) return `Each quantile is within ${format.percent(relative_error)} of the true value.`;
  return error ? `The error in rank is about ${format.percent(error)}.` : '';
}

/** @type {import('./kinds.js').KindView} */
export function distribution({ask}) {
  const shape = chart('Distribution, from p0.5 to p99.5', 'bar', format.percent);
  shape.element.hidden = true;
  const figures = live('stack', async () => {
    const [fractions, values] = [askedQuantiles(), askedRanks()];
    const {distribution} = await ask({distribution: {quantiles: [0.005, 0.995, ...fractions], ranks: values}});
    shape.element.hidden = distribution.total_weight === '0';
    if (shape.element.hidden) return [card('Percentiles', note('There are no values.'))];

    const [low, high, ...quantiles] = distribution.quantiles;
    const edges = low === high ? [low] : Array.from({length: BINS + 1}, (_, i) => low * (1 - i / BINS) + high * (i / BINS));
    const {ranks} = (await ask({distribution: {ranks: edges}})).distribution;
    const number = format.finely(high - low || distribution.max - distribution.min);
    shape.draw(edges.map(number), {share: ranks.map((rank, i) => rank - (ranks[i - 1] ?? 0))});
    return [
      make('div', 'row',
        ...fractions.map((fraction, i) => tile(format.quantileName(fraction), number(quantiles[i]))),
        ...values.map((value, i) => tile(`At most ${value}`, format.rank(distribution.ranks[i]))),
        tile('Maximum', number(distribution.max), note(`minimum ${number(distribution.min)}, mean ${number(distribution.mean)}`))),
      ...[accuracy(distribution)].filter(Boolean).map((words) => note(words)),
    ];
  });
  return {element: make('div', 'stack', figures.element, shape.element), refresh: figures.refresh};
}
