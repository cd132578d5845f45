// Counter paths, such as \Set(instance)\Counter, where * and ? are wildcards.

/** @typedef {{ set: string, instance: string, counter: string }} Names */

/**
 * @param {string} set
 * @param {string} instance '' in a single-instance set
 * @param {string} counter
 */
export function pathOf(set, instance, counter) {
  return instance ? `\\${set}(${instance})\\${counter}` : `\\${set}\\${counter}`;
}

/**
 * Backtracks to the last star only, so that no pattern is slow.
 * @param {string[]} pattern
 * @param {string[]} text
 */
function globMatches(pattern, text) {
  let [p, t, star, resume] = [0, 0, -1, 0];
  while (t < text.length) {
    if (pattern[p] === '*') [star, resume] = [p++, t];
    else if (pattern[p] === '?' || pattern[p] === text[t]) [p, t] = [p + 1, t + 1];
    else if (star >= 0) [p, t] = [star + 1, ++resume];
    else return false;
  }
  return pattern.slice(p).every((character) => character === '*');
}

/** @param {string} path */
function textMatcher(path) {
  const folded = path.toLowerCase();
  const pattern = /[*?]/.test(path) ? [...folded] : null;
  return (/** @type {string} */ text) =>
    pattern ? globMatches(pattern, [...text.toLowerCase()]) : text.toLowerCase() === folded;
}

/**
 * @param {string} path
 * @returns {(names: Names) => boolean}
 */
export function matcher(path) {
  const matches = textMatcher(path);
  // (*) and (#1) also select instances that have no name.
  const matchesUnnamed = textMatcher(path.replace(/\((\*|#\*|#\d+)\)\\/, '\\'));
  return ({ set, instance, counter }) =>
    matches(pathOf(set, '', counter)) ||
    (instance ? matches : matchesUnnamed)(pathOf(set, instance, counter));
}
