// What views are made of.

import {addressOf, option, revise} from './address.js';
import {make} from './dom.js';
import * as format from './format.js';

/** @typedef {import('./dom.js').Child} Child */

/** @param {string} value */
export const text = (value) => make('span', 'text', value);

/** @param {Child[]} children */
export const note = (...children) => make('p', 'faint', ...children);

/**
 * @param {string} look
 * @param {string} words
 */
export const verdict = (look, words) => make('p', `figure ${look}`, words);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => make('section', 'card', make('h2', '', title), ...children);

/**
 * @param {string} title
 * @param {string} value
 * @param {Child[]} below
 */
export const tile = (title, value, ...below) => card(title, make('div', 'figure', value), ...below);

/** @param {[share: number, look: 'accent' | 'doubt' | 'bad'][]} pieces */
export function bar(...pieces) {
  return make('div', 'bar', ...pieces.map(([share, look]) => {
    const piece = make('div', look);
    piece.style.width = `${100 * Math.min(1, share || 0)}%`;
    return piece;
  }));
}

/** @param {number} share */
export const meter = (share) => bar([share, share > 0.9 ? 'bad' : 'accent']);

/**
 * A row is known by its first cell, so it stays the same element when the order changes.
 * @param {string[]} header
 * @param {Child[][]} rows
 */
export function table(header, rows) {
  const body = make('table', '', make('tr', '', ...header.map((name) => make('th', '', name))));
  for (const cells of rows) {
    const row = body.appendChild(make('tr', '', ...cells.map((cell) => make('td', '', cell))));
    row.dataset.key = row.cells[0].textContent;
  }
  return make('div', 'scroll', body);
}

/** How many rows of a long answer to show. */
export const rowLimit = () => Math.max(0, parseInt(option('rows'))) || 100;

/** @param {boolean} isCut */
export function moreRows(isCut) {
  const more = button('Show more', () => revise({rows: `${10 * rowLimit()}`}, {isStep: false}));
  return isCut ? [make('div', 'pager', note(`These are the first ${format.count(rowLimit())}.`), more)] : [];
}

/**
 * @param {string} words
 * @param {string} address
 */
export const link = (words, address) => Object.assign(make('a', 'text', words), {href: address});

/**
 * @param {string} name
 * @param {URLSearchParams} [options]
 */
export const linkTo = (name, options) => link(name, addressOf('sketch', name, options));

/**
 * @param {string} words
 * @param {() => void} onclick
 */
export const button = (words, onclick) => Object.assign(make('button', '', words), {type: 'button', onclick});

/**
 * @param {string} name
 * @param {string} hint
 */
export const field = (name, hint, value = option(name)) =>
  Object.assign(make('input'), {name, value, placeholder: hint, autocapitalize: 'off', spellcheck: false});

/**
 * @param {string} name
 * @param {Record<string, string>} choices The words for each value.
 */
export function menu(name, choices, chosen = option(name)) {
  const options = Object.entries(choices).map(([value, words]) => new Option(words, value, false, value === chosen));
  return Object.assign(make('select', '', ...options), {name});
}

/**
 * @param {string} words
 * @param {HTMLElement} control
 */
export const labelled = (words, control) => make('label', '', make('span', '', words), control);

/**
 * @param {Child[]} children
 * @param {() => void} [submit]
 */
export function form(children, submit) {
  const element = make('form', '', ...children);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    submit?.();
  });
  return element;
}
