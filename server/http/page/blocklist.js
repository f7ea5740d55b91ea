// A blocklist: why a URL is blocked or not, and where its rules come from.

import {call} from './api.js';
import {make} from './dom.js';
import * as format from './format.js';
import {card, note, table, text, tile, verdict} from './parts.js';
import {latestStatus} from './status.js';
import {live, questionBox, stack} from './views.js';

/** @type {Record<string, string>} */
const SCOPES = {
  SCOPE_URL: 'the page', SCOPE_DIRECTORY: 'all under', SCOPE_HOST: 'the host', SCOPE_DOMAIN: 'the domain and subdomains of',
  SCOPE_ADBLOCK: 'the pattern', SCOPE_RANGE: 'the addresses',
};

/** @type {Record<string, [look: string, word: string]>} */
export const VERDICTS = {
  VERDICT_BLOCKED: ['bad', 'Blocked'],
  VERDICT_ALLOWED: ['good', 'Allowed'],
  VERDICT_CLEAN: ['good', 'Clean'],
  VERDICT_INVALID: ['', 'Invalid'],
};

/** @type {Record<string, string>} */
const STANDINGS = {
  STANDING_BLOCKS: '',
  STANDING_ALLOWS: 'It is an allow rule, which overrides any that blocks.',
  STANDING_HELD_BACK: 'It is held back and has no effect, since it would block the whole of a protected host.',
  STANDING_EXCEPTS: "It is an exception to that source's own rules.",
  STANDING_LIFTED: "It has no effect here, since that source's exception lifts it.",
};

const FATES = {
  published: 'Published',
  in_part: 'Published in part',
  too_wide: 'Left out, since a browser would widen them',
  inexpressible: 'Left out, since the protocol cannot say them',
  allowed: 'Left out, since they are allowed',
};

/** @param {import('./api.js').Cover} cover */
const reason = ({source, rule, standing}) => note(
  'A rule from ', make('b', 'text', source), ` covers ${SCOPES[rule.scope]} `, make('code', 'text', rule.text), `. ${STANDINGS[standing]}`);

/** @param {import('./api.js').Answer['check']} check */
function explanation({verdicts: [given], covers}) {
  const otherwise = given === 'VERDICT_INVALID' ? 'A browser would not fetch this from a host.' : 'No rule covers it.';
  return [verdict(...VERDICTS[given]), ...covers.length ? covers.map(reason) : [note(otherwise)]];
}

/** @param {import('./api.js').Info} info */
async function origins({name, items_added}) {
  const {sources, checked, blocked, publications} = await call('sources', {name});
  const rows = sources.map((one) => [text(one.name), format.count(one.rules), format.ago(one.loaded_at, latestStatus()?.now)]);
  return [
    make('div', 'row', tile('Rules', format.count(items_added)),
      tile('URLs blocked', format.count(blocked), note(`of ${format.count(checked)} checked since the start`))),
    card('Sources', rows.length ? table(['Source', 'Rules', 'Loaded'], rows) : note('No feed has been loaded.')),
    ...publications.map((one) => card(`Published to browsers as ${one.name}`,
      table(['Rules that are', 'Count'], Object.entries(FATES).map(([fate, words]) => [words, format.count(one[fate])])))),
  ];
}

/** @type {import('./kinds.js').KindView} */
export const blocklist = (subject) => stack(
  questionBox('Why is a URL blocked?', 'A URL',
    async (url) => explanation((await subject.ask({check: {texts: [url]}, explain: true})).check)),
  live('stack', async () => (subject.isPrefix ? [] : origins(subject.info))));
