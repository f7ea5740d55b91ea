// What the address asks about: a sketch or all under a prefix, and for windows a span of time.

import {option, place} from './address.js';
import {ApiError, call} from './api.js';

/**
 * @typedef {object} Subject
 * @property {string} name Or the prefix.
 * @property {boolean} isPrefix
 * @property {import('./api.js').Info} info The latest. Under a prefix, it is the first sketch's.
 * @property {(question: object) => Promise<import('./api.js').Answer>} ask
 */

/**
 * @param {string} name
 * @param {boolean} isPrefix
 */
export async function lookUp(name, isPrefix) {
  if (!isPrefix) return {info: (await call('info', {name})).sketch, total: '1'};
  const {sketches: [first], total} = await call('list', {prefix: name, page_size: 1, count: true});
  if (!first) throw new ApiError(404, 'No name starts with that.');
  return {info: (await call('info', {name: first.name})).sketch, total};
}

/** These go as parameters, in which the server reads durations and times as sketchctl does. */
function span() {
  const given = Object.entries({'span.last': option('last'), 'span.start': option('from'), 'span.end': option('to')})
    .filter(([, value]) => value);
  return new URLSearchParams(given.length ? [...given, ['span.whole_slices', '']] : []);
}

export const hasSpan = () => span().size > 0;

/**
 * @param {import('./api.js').Info} info
 * @returns {Subject}
 */
export function subjectOf(info) {
  const {page, name} = place();
  const isPrefix = page === 'prefix';
  // With `peek`, looking at a sketch does not keep it from expiring.
  const request = {...isPrefix ? {prefix: name} : {names: [name]}, peek: true};
  const parameters = span();
  return {name, isPrefix, info, ask: (question) => call('query', {...request, ...question}, parameters)};
}

/** @param {string} key */
function numbersIn(key) {
  return option(key).split(/[\s,]+/).filter(Boolean).map((word) => {
    if (!Number.isFinite(Number(word))) throw new ApiError(400, `The ${key} must be numbers, and "${word}" is not one.`);
    return Number(word);
  });
}

export const askedRanks = () => numbersIn('ranks');

export function askedQuantiles(usual = [0.5, 0.9, 0.99, 0.999]) {
  const asked = numbersIn('quantiles');
  return asked.length ? asked : usual;
}
