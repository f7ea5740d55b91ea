// The server's status, which every view shares: its clock, its counters and whether it takes writes.

import {ApiError, call, token} from './api.js';
import * as format from './format.js';
import {sum} from './rates.js';

/** @typedef {import('./api.js').Status} Status */

const MOST_READINGS = 150;
const LEAST_INTERVAL_MILLIS = 1000;
const RECENT_MILLIS = 30_000;

const WRITES = /^(Add|Create|Delete|Import|Merge|Remove|Rename|Update|Load|Edit)/;

/** @type {Record<string, string>} The codes that are not a caller's own mistake. */
const CAUSES = {
  RESOURCE_EXHAUSTED: 'the memory, the disk, a quota or a sketch is full',
  UNAVAILABLE: 'the server could not store them',
  INTERNAL: 'the server had an internal error',
};

/** @type {Status[]} Oldest first, from one run of the server, and far enough apart to give rates. */
export const readings = [];

/** @type {Status | undefined} */
let latest;

/** @type {string | null | undefined} It is not tried again, since each refusal counts among the server's errors. */
let refusedToken;

/** There is none for a token that may not read every name. */
export const latestStatus = () => latest;

/**
 * @param {Status} before
 * @param {Status} after
 */
const millisBetween = (before, after) => Date.parse(after.now) - Date.parse(before.now);

export async function readStatus() {
  const tried = token.get();
  if (tried === refusedToken) return;
  try {
    latest = await call('status');
  } catch (error) {
    if (!(tried && error instanceof ApiError && error.status === 403)) throw error;
    [latest, refusedToken] = [undefined, tried];
    return;
  }
  refusedToken = undefined;
  if (readings[0]?.started_at !== latest.started_at) readings.length = 0;
  const previous = readings.at(-1);
  if (!previous || millisBetween(previous, latest) >= LEAST_INTERVAL_MILLIS) readings.push(latest);
  readings.splice(0, readings.length - MOST_READINGS);
}

/**
 * @param {Status} status
 * @param {string} code
 */
const failedWrites = (status, code) => sum(status.methods.filter((one) => WRITES.test(one.method)).map((one) => Number(one.errors[code] ?? 0)));

/** Full memory shows only in the counts of errors, since the server may yet take a smaller write. */
export function writeTroubles() {
  const now = latest;
  if (!now) return [];
  if (now.write_failure) return [`Writes are refused: ${now.write_failure}`];
  const before = readings.find((one) => millisBetween(one, now) <= RECENT_MILLIS) ?? now;
  return Object.entries(CAUSES).flatMap(([code, cause]) => {
    const failed = failedWrites(now, code) - failedWrites(before, code);
    return failed > 0 ? [`Writes are failing: ${format.count(failed)} since ${format.moment(before.now)}, because ${cause}.`] : [];
  });
}
