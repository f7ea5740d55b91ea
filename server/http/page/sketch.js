// A sketch, or all under a prefix: its facts, the question bar and the answer.

import {option, optionsWith, place} from './address.js';
import {kindOf} from './api.js';
import {make, show} from './dom.js';
import * as format from './format.js';
import {groups} from './groups.js';
import {VIEWS} from './kinds.js';
import {note} from './parts.js';
import {questionBar} from './question_bar.js';
import {withSlices} from './slices.js';
import {lookUp, subjectOf} from './subject.js';
import {refusal} from './views.js';

/**
 * @typedef {import('./views.js').View} View
 * @typedef {import('./subject.js').Subject} Subject
 */

/**
 * @param {Subject} subject
 * @param {string} total How many sketches it is.
 */
function facts({info, isPrefix}, total) {
  const window = info.spec.window && `the last ${format.exactDuration(parseFloat(info.spec.window.length))}`;
  const all = isPrefix
    ? [`${format.counted(total, 'name starts', 'names start')} with this`, kindOf(info), window]
    : [kindOf(info), window, format.counted(info.items_added, 'item', 'items'), format.bytes(info.bytes),
      info.expires_at && `expires ${format.moment(info.expires_at)}`];
  return all.filter(Boolean).join(' · ');
}

/** @param {Subject} subject */
function answerFor(subject) {
  const [asked] = Object.keys(VIEWS).filter((one) => subject.info.questions.includes(one));
  if (subject.isPrefix && option('by')) return groups(subject, asked);
  const answer = VIEWS[asked](subject);
  return subject.info.spec.window ? withSlices(subject, asked, answer) : answer;
}

/** @returns {View} */
export function sketch() {
  const [heading, problem, body, promise] = [make('div'), make('div', 'stack'), make('div'), make('div')];
  const bar = questionBar();
  /** @type {{key: string, subject: Subject, view: View} | undefined} */
  let current;

  /** @param {() => boolean} isOutdated */
  async function answer(isOutdated) {
    const {page, name} = place();
    const {info, total} = await lookUp(name, page === 'prefix');
    if (isOutdated()) return;
    bar.suit(info);
    // The view follows `ask` and `rows` by itself. Any other change needs a new one.
    const key = JSON.stringify([page, name, info.spec, `${optionsWith({ask: '', rows: ''})}`]);
    if (current?.key !== key) {
      const subject = subjectOf(info);
      current = {key, subject, view: answerFor(subject)};
      body.replaceChildren(current.view.element);
    }
    current.subject.info = info;
    show(heading, make('h1', '', name), note(facts(current.subject, total)));
    show(promise, page === 'sketch' ? note(info.guarantee) : '');
    await current.view.refresh();
  }

  async function refresh() {
    const asked = location.hash;
    const isOutdated = () => asked !== location.hash;
    const refused = place().name
      ? await answer(isOutdated).then(() => [], refusal)
      : [note('Give a name, or a prefix to ask about all the sketches whose names start with it.')];
    if (isOutdated()) return;
    show(problem, ...refused);
    body.hidden = promise.hidden = refused.length > 0;
    if (body.hidden) show(heading, make('h1', '', place().name));
  }
  return {element: make('div', 'stack', heading, bar.element, problem, body, promise), refresh};
}
