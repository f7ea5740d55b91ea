// Numbers and times as people read them.

/** @typedef {number | string} Figure */

/** @param {Figure} value */
export const count = (value) => (typeof value === 'string' ? BigInt(value) : Math.round(value)).toLocaleString('en');

/** @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (value !== 0 && (size < 1e-3 || size >= 1e15)) return value.toExponential(1);
  return value.toLocaleString('en', size < 1000 ? {maximumSignificantDigits: 3} : {maximumFractionDigits: 0});
}

/**
 * For values that differ by as little as `spread`, which must not all look alike.
 * @param {number} spread
 */
export const finely = (spread) => (/** @type {number} */ value) => {
  const digits = Math.ceil(Math.log10(Math.abs(value) / spread)) + 2;
  return digits > 3 ? value.toLocaleString('en', {maximumSignificantDigits: Math.min(digits, 15)}) : number(value);
};

/** @param {number} share */
export const percent = (share) => `${number(100 * share)}%`;

/**
 * A share near the whole keeps the digits that tell it from 100%.
 * @param {number} share
 */
export const rank = (share) => `${(100 * share).toLocaleString('en', {maximumFractionDigits: share > 0.99 || share < 0.01 ? 4 : 1})}%`;

/** @param {Figure} value */
export function bytes(value) {
  const power = Math.max(0, Math.floor(Math.log2(Number(value)) / 10));
  return `${number(Number(value) / 1024 ** power)}\u00a0${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @type {[number, string][]} */
  const units = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms']];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1e-6, 'µs'];
  const amount = seconds / size;
  return `${number(seconds >= 1 && amount < 100 ? Number(amount.toPrecision(2)) : amount)} ${unit}`;
}

/**
 * A length that someone chose, and so is not rounded.
 * @param {number} seconds
 */
export function exactDuration(seconds) {
  const [unit, size] = Object.entries({day: 86400, hour: 3600, minute: 60}).find(([, size]) => seconds % size === 0) ?? ['second', 1];
  return (seconds / size).toLocaleString('en', {style: 'unit', unit, unitDisplay: 'long'});
}

export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], {hourCycle: 'h23'});

/** @param {string} time */
export const day = (time) => new Date(time).toLocaleDateString([], {dateStyle: 'medium'});

/** @param {string} time */
export const moment = (time) => `${day(time)} ${new Date(time).toLocaleTimeString([], {hourCycle: 'h23', timeZoneName: 'short'})}`;

/**
 * The browser's clock may be wrong, so without the server's this gives the time itself.
 * @param {string} time
 * @param {string} [now] By the server's clock.
 */
export const ago = (time, now) => (now ? `${duration(Math.max(1, (Date.parse(now) - Date.parse(time)) / 1000))} ago` : moment(time));

/** @param {number} fraction */
export const quantileName = (fraction) => (fraction === 0.5 ? 'Median' : `p${Number((100 * fraction).toPrecision(12))}`);

/**
 * @param {Figure} total
 * @param {string} one
 * @param {string} many
 */
export const counted = (total, one, many) => `${count(total)} ${Number(total) === 1 ? one : many}`;

/** @param {string} words */
export const capitalized = (words) => words.charAt(0).toUpperCase() + words.slice(1);
