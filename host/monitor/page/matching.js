// Sorts an answer's samples into the lines that they are for, and the paths that asked for them.
import { pathOf } from './paths.js';

/** @typedef {import('./types.js').Sample} Sample */

/**
 * @typedef {object} Match
 * @property {string} key names the line from one answer to the next
 * @property {string[]} paths those that gave this sample, the most specific first
 * @property {Sample} sample
 * @property {boolean} ambiguous another process has a sample with the same names
 */

/**
 * @typedef {object} Outcome what one path gave
 * @property {number} count of samples
 * @property {boolean} comparable they are all of one counter
 * @property {string} error why it names nothing, or ''
 */

/** @param {Sample} sample */
export function nameOf(sample) {
  return pathOf(sample.set, sample.instance, sample.counter);
}

/**
 * @param {string[]} paths those that were asked for
 * @param {import('./types.js').Samples} answer
 * @returns {{ matches: Match[], outcomes: Map<string, Outcome> }}
 */
export function matchesOf(paths, answer) {
  let end = 0;
  const groups = paths.map((path, index) => {
    const start = end;
    end += answer.matches[index];
    return { path, samples: answer.samples.slice(start, end) };
  });
  /** @type {Map<string, Outcome>} */
  const outcomes = new Map();
  /** @type {Map<string, Match[]>} */
  const byName = new Map();
  for (const { path, samples } of groups.sort((a, b) => a.samples.length - b.samples.length)) {
    const error = answer.unmatched.find((entry) => entry.path === path)?.error ?? '';
    outcomes.set(path, {
      count: samples.length,
      comparable: samples.every(({ counter }) => counter === samples[0].counter),
      error: error.replace(`${path}: `, ''),
    });
    for (const sample of samples) {
      const name = nameOf(sample);
      const twins = byName.get(name) ?? [];
      const kin = twins.filter((twin) => twin.sample.source === sample.source);
      const same = kin.find((twin) => twin.sample.pid === sample.pid);
      // Keyed by its place and not its pid, so that a line goes on when its provider restarts.
      const key = [name, sample.source, kin.length].join('\n');
      if (same) same.paths.push(path);
      else byName.set(name, [...twins, { key, paths: [path], sample, ambiguous: false }]);
    }
  }
  for (const twins of byName.values()) for (const twin of twins) twin.ambiguous = twins.length > 1;
  return { matches: [...byName.values()].flat(), outcomes };
}
