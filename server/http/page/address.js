// The address holds all that a view asks, so a link gives the same answer: #/PAGE/NAME?OPTIONS.

/** @typedef {Record<string, string | string[]>} Options An empty one is left out. */

export function place() {
  const [, page = '', rest = '', query] = location.hash.match(/^#\/(\w+)(?:\/([^?]*))?(?:\?(.*))?$/) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const name = new URLSearchParams(`name=${rest.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? '';
  return {page, name, options: new URLSearchParams(query)};
}

/** @param {string} key */
export const option = (key) => place().options.get(key) ?? '';

/**
 * @param {string} page
 * @param {string} name
 * @param {URLSearchParams} [options]
 */
export const addressOf = (page, name, options) => `#/${page}/${encodeURIComponent(name)}${options?.size ? `?${options}` : ''}`;

/** @param {Options} changes */
export function optionsWith(changes) {
  const {options} = place();
  for (const [key, values] of Object.entries(changes)) {
    options.delete(key);
    for (const value of [values].flat()) if (value) options.append(key, value);
  }
  return options;
}

/**
 * Changes the address and refreshes the view that is there, so its fields keep their focus.
 * @param {Options} changes
 * @param {{page?: string, name?: string, isStep?: boolean}} to The browser's Back undoes a step.
 */
export function revise(changes, {page = place().page, name = place().name, isStep = true} = {}) {
  const address = addressOf(page, name, optionsWith(changes));
  history[isStep && address !== location.hash ? 'pushState' : 'replaceState'](null, '', address);
  window.dispatchEvent(new Event('revise'));
}
