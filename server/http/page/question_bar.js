// The form that says which sketches to ask, over what time, and for which quantiles and ranks.

import {option, place, revise} from './address.js';
import {make} from './dom.js';
import * as format from './format.js';
import {field, form, labelled, menu} from './parts.js';

const WHICH = {sketch: 'One sketch', union: 'The union of a prefix', each: 'Each under a prefix', group: 'Groups under a prefix'};
const SPANS = {whole: 'The whole window', last: 'The last…', between: 'Between…'};

/**
 * It shows local time, and the address has UTC, so a link means the same in every zone.
 * @param {string} name
 */
function timeField(name) {
  const input = Object.assign(field(name, '', ''), {type: 'datetime-local', step: 1});
  const time = new Date(option(name));
  input.valueAsNumber = time.getTime() - time.getTimezoneOffset() * 60_000;
  return input;
}

/** @param {HTMLInputElement} input */
const timeIn = (input) => input.value && new Date(input.value).toISOString();

/** @param {HTMLElement} control */
const labelOf = (control) => /** @type {HTMLElement} */ (control.parentElement);

export function questionBar() {
  const by = option('by');
  const which = menu('which', WHICH, place().page === 'sketch' ? 'sketch' : by === 'each' ? 'each' : by ? 'group' : 'union');
  const name = field('name', '', place().name);
  const part = Object.assign(field('part', '', `${parseInt(by) || 2}`), {type: 'number', min: 1, required: true});
  const span = menu('span', SPANS, option('last') ? 'last' : option('from') || option('to') ? 'between' : 'whole');
  const [last, from, to] = [field('last', '5m, 2h, 7d'), timeField('from'), timeField('to')];
  const [quantiles, ranks] = [field('quantiles', '0.5 0.9 0.99 0.999'), field('ranks', '100 250')];
  /** What the sketch can be asked. A field that the address fills is shown anyway, so that it can be cleared. */
  let [isWindow, isDistribution] = [false, false];

  function arrange() {
    /** @type {[HTMLInputElement | HTMLSelectElement, unknown][]} */
    const uses = [
      [part, which.value === 'group'],
      [span, isWindow || span.value !== 'whole'],
      [last, span.value === 'last'],
      [from, span.value === 'between'],
      [to, span.value === 'between'],
      [quantiles, isDistribution || quantiles.value],
      [ranks, isDistribution || ranks.value],
    ];
    for (const [control, isUsed] of uses) labelOf(control).hidden = control.disabled = !isUsed;
  }

  function submit() {
    revise({
      by: {each: 'each', group: part.value}[which.value] ?? '',
      last: last.disabled ? '' : last.value.trim(),
      from: from.disabled ? '' : timeIn(from),
      to: to.disabled ? '' : timeIn(to),
      quantiles: quantiles.value,
      ranks: ranks.value,
      rows: '',
    }, {page: which.value === 'sketch' ? 'sketch' : 'prefix', name: name.value});
  }

  const element = form([
    labelled('Ask', which), labelled('Name or prefix', name), labelled('Nth “:” part', part),
    labelled('Over', span), labelled('Length', last), labelled(`From (${format.ZONE})`, from), labelled(`To (${format.ZONE})`, to),
    labelled('Quantiles', quantiles), labelled('Ranks of values', ranks), make('button', '', 'Show'),
  ], submit);
  element.className = 'card fields';
  which.onchange = span.onchange = arrange;
  arrange();

  /** @param {import('./api.js').Info} info */
  function suit(info) {
    isWindow = Boolean(info.spec.window);
    isDistribution = info.questions.includes('distribution');
    arrange();
  }
  return {element, suit};
}
