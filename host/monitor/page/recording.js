// The samples taken since the page was opened, one line for each counter of each instance.
import { findCounter } from './catalog.js';
import { matchesOf, nameOf } from './matching.js';

/** @typedef {import('./types.js').Samples} Samples */
/** @typedef {import('./types.js').Sample} Sample */
/** @typedef {import('./matching.js').Match} Match */
/** @typedef {[from: number, to: number]} Span in milliseconds since the epoch */

/**
 * @typedef {object} Line
 * @property {string} key
 * @property {string[]} paths the chosen paths that match it; it belongs to the first
 * @property {Sample} latest
 * @property {import('./types.js').Counter | undefined} counter
 * @property {(number | null)[]} values one for each time: NaN is a gap, and null is drawn across
 * @property {number} seen when it was last in a sample
 * @property {number} colour
 * @property {boolean} hidden
 * @property {boolean} ambiguous another process has a line with the same names
 * @property {boolean} combined it has been a total of several processes
 */

export const MAX_LINES_PER_PATH = 20;
const MAX_TIMES = 14_400; // an hour at the shortest interval
const FORGET_AFTER_MS = 3_600_000;

/** @param {Sample} sample gives its claim to a place among too many */
function sizeOf({ instance, value }) {
  if (instance === '_Total') return Infinity;
  return typeof value === 'number' ? value : -1;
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
  /** @type {Map<string, import('./matching.js').Outcome>} what each path gave last time */
  outcomes = new Map();

  /**
   * @param {string[]} paths those that were asked for
   * @param {Samples} answer
   * @param {Span | null} shown over which lines compete for a path's places; null keeps them all
   */
  add(paths, answer, shown) {
    this.#advance(answer.samples.some((sample) => sample.stale));
    const { matches, outcomes } = matchesOf(paths, answer);
    this.outcomes = outcomes;
    /** @type {Map<string, Match[]>} */
    const newcomers = new Map(paths.map((path) => [path, []]));
    for (const match of matches) {
      const line = this.lines.get(match.key) ?? this.#totalFor(match);
      if (line) this.#record(line, match, answer.first);
      else newcomers.get(match.paths[0])?.push(match);
    }
    for (const [path, waiting] of newcomers) {
      if (waiting.length) this.#admit(path, waiting, answer.first, shown);
    }
  }

  /** @param {string[]} paths notes that the server gave no values for these */
  addGap(paths) {
    this.#advance(false);
    for (const path of paths.filter((other) => !this.outcomes.has(other))) {
      this.outcomes.set(path, { count: 0, comparable: false, error: '' });
    }
  }

  /** @param {string[]} paths drops the lines that none of these match */
  retain(paths) {
    for (const line of this.lines.values()) {
      line.paths = line.paths.filter((path) => paths.includes(path));
      if (!line.paths.length) this.lines.delete(line.key);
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
  }

  /** @param {Match} match a total changes its source as processes come and go, but is one line */
  #totalFor({ sample, ambiguous }) {
    if (ambiguous || !['', '_Total'].includes(sample.instance)) return undefined;
    return [...this.lines.values()].find(
      (line) => (line.combined || sample.source === null) && nameOf(line.latest) === nameOf(sample),
    );
  }

  /**
   * @param {Line} line
   * @param {Match} match
   * @param {boolean} first rates have no value yet only because the query is new
   */
  #record(line, { sample, paths, ambiguous }, first) {
    const now = this.times.length - 1;
    Object.assign(line, { latest: sample, seen: this.times[now], paths, ambiguous });
    line.combined ||= sample.source === null;
    line.counter = findCounter(sample.set, sample.counter) ?? line.counter;
    const missing = first && sample.raw !== null ? null : NaN;
    line.values[now] = typeof sample.value === 'number' ? sample.value : missing;
  }

  /**
   * Fills a path's free places. Then one counter's instances compete by size; among different
   * counters, only a line that has ended gives way.
   * @param {string} path
   * @param {Match[]} waiting
   * @param {boolean} first
   * @param {Span | null} shown
   */
  #admit(path, waiting, first, shown) {
    const siblings = [...this.lines.values()].filter((line) => line.paths[0] === path);
    const free = Math.max(0, MAX_LINES_PER_PATH - siblings.length);
    const bySize = waiting.length > free && this.outcomes.get(path)?.comparable;
    if (bySize && first && waiting.every(({ sample }) => sample.value === null)) return;
    if (bySize) waiting.sort((a, b) => sizeOf(b.sample) - sizeOf(a.sample));
    for (const match of waiting.slice(0, free)) this.#start(match, first);
    if (!shown || waiting.length <= free) return;

    const range = this.range([shown[0], Infinity]);
    const claims = siblings.map((line) => {
      const peak = bySize ? this.statistics(line, range).maximum : NaN;
      const present = bySize ? sizeOf(line.latest) : Infinity;
      const claim = this.isCurrent(line) ? present : -Infinity;
      return { line, claim: peak > claim ? peak : claim };
    });
    claims.sort((a, b) => a.claim - b.claim);
    for (const [index, { line, claim }] of claims.entries()) {
      const rival = waiting[free + index];
      if (!rival || claim >= sizeOf(rival.sample)) break;
      this.lines.delete(line.key);
      this.#start(rival, first);
    }
  }

  /**
   * @param {Match} match
   * @param {boolean} first
   */
  #start(match, first) {
    const used = new Set([...this.lines.values()].map((line) => line.colour));
    let colour = 0;
    while (used.has(colour)) colour++;
    const { key, paths, ambiguous, sample: latest } = match;
    const values = this.times.map(() => NaN);
    const fresh = { counter: undefined, seen: 0, hidden: false, combined: false };
    const line = { key, paths, ambiguous, latest, values, colour, ...fresh };
    this.lines.set(key, line);
    this.#record(line, match, first);
  }
}
