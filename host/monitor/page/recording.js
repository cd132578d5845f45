// The samples taken since the page was opened, one line for each counter of each instance.
import { findCounter } from './catalog.js';
import { matcher, pathOf } from './paths.js';

/** @typedef {import('./types.js').Samples} Samples */
/** @typedef {import('./types.js').Sample} Sample */
/** @typedef {[from: number, to: number]} Span in milliseconds since the epoch */

/**
 * @typedef {object} Line
 * @property {string} key
 * @property {string} path the chosen path that it belongs to
 * @property {Sample} latest
 * @property {import('./types.js').Counter | undefined} counter
 * @property {(number | null)[]} values one for each time: NaN is a gap, and null is drawn across
 * @property {number} seen when it was last in a sample
 * @property {number} colour
 * @property {boolean} hidden
 * @property {boolean} ambiguous another process has a line with the same names
 */

export const MAX_LINES_PER_PATH = 20;
const MAX_TIMES = 14_400; // an hour at the shortest interval
const FORGET_AFTER_MS = 3_600_000;

/** @param {Sample} sample */
function nameOf(sample) {
  return pathOf(sample.set, sample.instance, sample.counter);
}

/** @param {Line} line */
export function instanceLabel({ latest, ambiguous }) {
  return ambiguous ? `${latest.instance} [${latest.source} ${latest.pid}]`.trim() : latest.instance;
}

export class Recording {
  /** @type {number[]} */
  times = [];
  /** @type {boolean[]} whether any value was stale at each time */
  stale = [];
  /** @type {Map<string, Line>} */
  lines = new Map();
  /** @type {Map<string, number>} how many counters each path matched last time */
  matches = new Map();

  /**
   * @param {string[]} paths those that were asked for
   * @param {Samples} answer
   */
  add(paths, { samples, first }) {
    const time = this.#advance(samples.some((sample) => sample.stale));
    const tests = paths.map((path) => ({ path, test: matcher(path) }));
    this.matches = new Map(paths.map((path) => [path, 0]));
    /** @type {Map<string, Sample[]>} */
    const byName = new Map();
    for (const sample of samples) {
      byName.set(nameOf(sample), [...(byName.get(nameOf(sample)) ?? []), sample]);
    }
    /** @type {{ key: string, path: string, sample: Sample, ambiguous: boolean }[]} */
    const newcomers = [];
    for (const [name, twins] of byName) {
      const matching = tests.filter(({ test }) => test(twins[0])).map(({ path }) => path);
      for (const path of matching) this.matches.set(path, (this.matches.get(path) ?? 0) + 1);
      const path = matching.includes(name) ? name : matching[0];
      const ambiguous = new Set(twins.map((twin) => `${twin.source}\n${twin.pid}`)).size > 1;
      for (const sample of path ? twins : []) {
        // Keyed by its place and not its pid, so that a line goes on when its provider restarts.
        const pids = new Set(twins.filter((o) => o.source === sample.source).map((o) => o.pid));
        const key = [name, sample.source, [...pids].indexOf(sample.pid)].join('\n');
        const line = this.lines.get(key);
        if (line) this.#record(Object.assign(line, { path, ambiguous }), sample, time, first);
        else newcomers.push({ key, path, sample, ambiguous });
      }
    }
    this.#admit(newcomers, time, first);
  }

  /** Notes that the server did not answer. */
  addGap() {
    this.#advance(false);
  }

  /** @param {string[]} paths drops the lines that none of these match */
  retain(paths) {
    const tests = paths.map(matcher);
    for (const line of this.lines.values()) {
      const index = tests.findIndex((test) => test(line.latest));
      if (index < 0) this.lines.delete(line.key);
      else if (!paths.includes(line.path)) line.path = paths[index];
    }
  }

  /** @param {Line} line */
  isCurrent(line) {
    return line.seen === this.times.at(-1);
  }

  /**
   * @param {Span} span
   * @returns {[start: number, end: number]} indexes into `times`
   */
  range([from, to]) {
    const after = (/** @type {(time: number) => boolean} */ test) => {
      const index = this.times.findIndex(test);
      return index < 0 ? this.times.length : index;
    };
    return [after((time) => time >= from), after((time) => time > to)];
  }

  /**
   * @param {Line} line
   * @param {[start: number, end: number]} range
   */
  statistics(line, [start, end]) {
    let [count, sum, minimum, maximum, last] = [0, 0, NaN, NaN, NaN];
    for (const value of line.values.slice(start, end)) {
      last = value ?? last;
      if (value === null || Number.isNaN(value)) continue;
      minimum = count ? Math.min(minimum, value) : value;
      maximum = count ? Math.max(maximum, value) : value;
      sum += value;
      count++;
    }
    return { last, average: sum / count, minimum, maximum };
  }

  /** @param {boolean} stale */
  #advance(stale) {
    const time = Math.max(Date.now(), (this.times.at(-1) ?? 0) + 1);
    const full = this.times.push(time) > MAX_TIMES;
    this.stale.push(stale);
    for (const line of this.lines.values()) {
      line.values.push(NaN);
      if (full) line.values.shift();
      if (time - line.seen > FORGET_AFTER_MS) this.lines.delete(line.key);
    }
    if (full) {
      this.times.shift();
      this.stale.shift();
    }
    return time;
  }

  /**
   * @param {Line} line
   * @param {Sample} sample
   * @param {number} time
   * @param {boolean} first rates have no value yet only because the query is new
   */
  #record(line, sample, time, first) {
    line.latest = sample;
    line.seen = time;
    line.counter = findCounter(sample.set, sample.counter) ?? line.counter;
    const missing = first && sample.raw !== null ? null : NaN;
    line.values[this.times.length - 1] = typeof sample.value === 'number' ? sample.value : missing;
  }

  /**
   * Fills each path's free places, and those of instances that are gone.
   * @param {{ key: string, path: string, sample: Sample, ambiguous: boolean }[]} newcomers
   * @param {number} time
   * @param {boolean} first
   */
  #admit(newcomers, time, first) {
    const full = new Set();
    for (const { key, path, sample, ambiguous } of newcomers) {
      if (full.has(path) || this.lines.has(key)) continue;
      const siblings = [...this.lines.values()].filter((line) => line.path === path);
      if (siblings.length >= MAX_LINES_PER_PATH) {
        const gone = siblings.find((line) => line.seen !== time);
        if (!gone) {
          full.add(path);
          continue;
        }
        this.lines.delete(gone.key);
      }
      const used = new Set([...this.lines.values()].map((line) => line.colour));
      let colour = 0;
      while (used.has(colour)) colour++;
      const values = this.times.map(() => NaN);
      const fresh = { latest: sample, counter: undefined, seen: time, hidden: false };
      const line = { key, path, values, colour, ambiguous, ...fresh };
      this.lines.set(key, line);
      this.#record(line, sample, time, first);
    }
  }
}
