// The server's JSON API. Protobuf writes 64-bit numbers as strings.

/**
 * @typedef {{bounds: number[], counts: string[]}} Timings
 * @typedef {{method: string, transport: string, calls: string, items: string,
 *   errors: Record<string, string>, timings: Timings}} Method
 * @typedef {{now: string, started_at: string, saved_at?: string, sketches: string,
 *   memory_bytes: string, max_memory_bytes: string, log_bytes: string, write_failure: string,
 *   snapshot_failure: string, kinds: Record<string, string>, methods: Method[], topology?: object}} Status
 * @typedef {{window?: {length: string, slices: string}} &
 *   Record<string, {error: number, k: string, threshold: number}>} Spec
 * @typedef {{name: string, spec: Spec, items_added: string, bytes: string, error: number,
 *   guarantee: string, questions: string[], expires_at?: string,
 *   fill: {distinct_items: string, capacity: string, most_items: string}}} Info
 * @typedef {{estimate: string, lower: string, upper: string}} Distinct
 * @typedef {{text: string, lower: string, upper: string, certain: boolean}} TopRow
 * @typedef {{rule: {scope: string, text: string}, source: string}} RuleMatch
 * @typedef {RuleMatch & {standing: string}} Cover
 * @typedef {{name: string, rules: string, loaded_at: string}} Source
 * @typedef {Record<string, string>} Publication Its name and its counts.
 */

/**
 * Only the part that was asked for is there.
 * @typedef {object} Answer
 * @property {{present: boolean[], error: number}} contains
 * @property {{estimates: string[], max_overcount: string, confidence: number, total_weight: string}} count
 * @property {Distinct} distinct
 * @property {{rows: TopRow[], max_unlisted: string, total_weight: string}} top
 * @property {{total_weight: string, quantiles: number[], ranks: number[], min: number, max: number,
 *   mean: number, error: number, relative_error: number}} distribution
 * @property {{jaccard: number, lower: number, upper: number, in_both: Distinct, in_either: Distinct}} similarity
 * @property {{matches: {text: string, similarity: number}[]}} similar
 * @property {{verdicts: string[], matches: RuleMatch[], covers: Cover[]}} check
 * @property {Answer[]} slices
 * @property {Answer[]} groups
 * @property {string} group
 * @property {string} start
 * @property {string} end
 * @property {string} items_added
 */

/**
 * @typedef {object} Replies
 * @property {Status} status
 * @property {{sketch: Info}} info
 * @property {{sketches: Info[], next_page_token: string, total: string}} list
 * @property {Answer} query
 * @property {{sources: Source[], checked: string, blocked: string, publications: Publication[]}} sources
 */

export class ApiError extends Error {
  /**
   * @param {number} status HTTP's, or 0 if the server did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Whether the question was at fault, and not the server or the token.
 * @param {unknown} error
 * @returns {error is ApiError}
 */
export const isRefusal = (error) => error instanceof ApiError && [400, 404, 413, 429].includes(error.status);

export const token = {
  get: () => sessionStorage.getItem('token'),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem('token', value),
  forget: () => sessionStorage.removeItem('token'),
};

/**
 * @template {keyof Replies} Endpoint
 * @param {Endpoint} endpoint
 * @param {object} request
 * @param {URLSearchParams} [parameters] More fields of the request.
 * @returns {Promise<Replies[Endpoint]>}
 */
export async function call(endpoint, request = {}, parameters = undefined) {
  let response, reply;
  try {
    response = await fetch(`v1/${endpoint}${parameters?.size ? `?${parameters}` : ''}`, {
      method: 'POST',
      headers: token.get() ? {Authorization: `Bearer ${token.get()}`} : {},
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(10_000),
    });
    reply = await response.json();
  } catch {
    throw new ApiError(0, 'The server cannot be reached. Trying again.');
  }
  if (!response.ok) throw new ApiError(response.status, reply.message);
  return reply;
}

/** @param {Info} info */
export const kindOf = (info) => Object.keys(info.spec).find((key) => key !== 'window') ?? '';
