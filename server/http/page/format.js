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

/** @param {Figure} value */
export function bytes(value) {
  const power = Math.max(0, Math.floor(Math.log2(Number(value)) / 10));
  return `${number(Number(value) / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @type {[number, string][]} */
  const units = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms']];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1e-6, 'µs'];
  return `${number(Number((seconds / size).toPrecision(seconds >= 1 ? 2 : 3)))} ${unit}`;
}

/**
 * @param {string} time
 * @param {number} now
 */
export const ago = (time, now = Date.now()) => `${duration(Math.max(1, (now - Date.parse(time)) / 1000))} ago`;

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], {hourCycle: 'h23'});
