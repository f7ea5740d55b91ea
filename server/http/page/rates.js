// Rates and latencies, from two readings of the server's counters. The page's own calls do not count.

/**
 * @typedef {import('./api.js').Status} Status
 * @typedef {{calls: number, items: number, errors: number, p50: number | null, p99: number | null}} Rates
 */

const LONGEST_INTERVAL_SECONDS = 5;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * @param {number[]} bounds
 * @param {number[]} counts
 * @param {number} fraction
 */
function quantile(bounds, counts, fraction) {
  let rank = fraction * sum(counts);
  if (rank === 0) return null;
  let bucket = 0;
  for (; bucket < bounds.length - 1 && counts[bucket] < rank; ++bucket) rank -= counts[bucket];
  const low = bounds[bucket - 1] ?? 0;
  return low + (bounds[bucket] - low) * Math.min(1, rank / counts[bucket]);
}

/**
 * @param {Status} before
 * @param {Status} after
 * @param {string} [name] One method, or else all.
 * @returns {Rates | undefined} None across a silence, since an average over that is true of no moment.
 */
export function ratesBetween(before, after, name) {
  const seconds = (Date.parse(after.now) - Date.parse(before.now)) / 1000;
  if (seconds >= LONGEST_INTERVAL_SECONDS) return undefined;
  /** @param {(method: import('./api.js').Method) => number | string} figure */
  const rate = (figure) => {
    const [then, now] = [before, after].map((status) => sum(status.methods
      .filter((one) => one.transport !== 'http' && one.method === (name ?? one.method))
      .map((one) => Number(figure(one)))));
    return (now - then) / seconds;
  };
  const {bounds, counts} = after.methods[0]?.timings ?? {bounds: [], counts: []};
  const recent = counts.map((_, bucket) => rate((one) => one.timings.counts[bucket]));
  return {
    calls: rate((one) => one.calls),
    items: rate((one) => one.items),
    errors: rate((one) => sum(Object.values(one.errors).map(Number))),
    p50: quantile(bounds, recent, 0.5),
    p99: quantile(bounds, recent, 0.99),
  };
}
