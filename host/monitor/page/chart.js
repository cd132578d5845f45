// The chart view: decides what of the recording is visible, and draws it with its legend.
import { sets } from './catalog.js';
import { byId, setText, showEmpty, themeValue } from './dom.js';
import { compact, counted, display, unitOf } from './format.js';
import { drawLegend, onLegendPoint, pointedKey } from './legend.js';
import { pathOf } from './paths.js';
import { Plot } from './plot.js';
import { instanceLabel, MAX_LINES_PER_PATH } from './recording.js';
import { Scaling } from './scaling.js';
import { settings, togglePath } from './settings.js';
import { drawTooltip } from './tooltip.js';

/** @typedef {import('./recording.js').Line} Line */
/** @typedef {import('./recording.js').Span} Span */
/** @typedef {import('./legend.js').Entry} Entry */

const NARROWEST_SPAN_MS = 2000;
const FAINT = '30'; // the alpha of a #rrggbb colour

/** @type {Record<string, string>} */
const AXIS_TITLES = {
  '': 'Value',
  '/s': 'Per second',
  '%': 'Percent',
  s: 'Time',
  B: 'Bytes',
  'B/s': 'Bytes per second',
};

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} pathOfItem
 */
function inOrderOfPaths(items, pathOfItem) {
  const paths = settings.paths ?? [];
  return items.sort((a, b) => paths.indexOf(pathOfItem(a)) - paths.indexOf(pathOfItem(b)));
}

export class Chart {
  #recording;
  #marks;
  #setPaused;
  #scaling = new Scaling();
  #plot = new Plot({ zoom: (span) => this.#zoom(span), point: (time) => this.#point(time) });
  /** @type {number | null} the right edge while paused */
  #frozenAt = null;
  /** @type {Span | null} */
  #zoomed = null;
  /** @type {number | null} */
  #pointedAt = null;
  /** @type {string[]} */
  #palette = [];

  /**
   * @param {import('./recording.js').Recording} recording
   * @param {import('./plot.js').Mark[]} marks
   * @param {(paused: boolean) => void} setPaused
   */
  constructor(recording, marks, setPaused) {
    this.#recording = recording;
    this.#marks = marks;
    this.#setPaused = setPaused;
    byId('reset-zoom').addEventListener('click', () => this.#zoom(null));
    byId('chart-frame').addEventListener('keydown', (event) => this.#onKey(event));
    byId('chart-frame').addEventListener('blur', () => this.#point(null));
    onLegendPoint(() => this.draw());
  }

  /** @param {boolean} paused recording goes on, so resuming shows what happened meanwhile */
  pause(paused) {
    this.#frozenAt = paused ? (this.#frozenAt ?? this.span()[1]) : null;
    if (!paused) this.#zoomed = null;
  }

  draw() {
    const recording = this.#recording;
    const range = recording.range(this.span());
    this.#palette = themeValue('lines').split(/\s+/);
    const lines = this.#lines().map((line) => ({ line, ...recording.statistics(line, range) }));
    const shown = lines.filter(({ line }) => !line.hidden);
    const peaks = shown.map(({ line, maximum }) => ({ line, peak: maximum }));
    this.#scaling.fit(settings.scale === 'auto' ? peaks : []);

    const entries = lines.map(({ line, last, average, minimum, maximum }) => {
      const isText = typeof line.latest.value === 'string';
      const figures = isText ? [line.latest.value] : [last, average, minimum, maximum];
      return this.#entryOf(line, figures);
    });
    const rows = inOrderOfPaths([...this.#pathEntries(), ...entries], (entry) => entry.path);
    drawLegend(rows, { toggle: (key) => this.#toggle(key), remove: togglePath });
    this.#drawPlot(
      shown.map(({ line }) => line),
      range,
    );
    this.#point(this.#pointedAt);
    byId('reset-zoom').hidden = !this.#zoomed;
    byId('zoom-hint').hidden = Boolean(this.#zoomed);
    showEmpty(byId('chart-empty'), this.#emptyMessage());
  }

  /** The visible lines over the visible span, unscaled. */
  rows() {
    const lines = this.#lines().filter((line) => !line.hidden);
    const [start, end] = this.#recording.range(this.span());
    const names = lines.map((line) =>
      pathOf(line.latest.set, instanceLabel(line), line.latest.counter),
    );
    const rows = this.#recording.times
      .slice(start, end)
      .map((time, index) => [
        new Date(time).toISOString(),
        ...lines.map((line) => line.values[start + index]),
      ]);
    return [['Time', ...names], ...rows];
  }

  /** @returns {Span} the time shown */
  span() {
    const end = this.#frozenAt ?? this.#recording.times.at(-1) ?? Date.now();
    const length = Number(settings.span) * 1000;
    // A young recording fills the width, rather than creep in from the edge.
    const age = end - (this.#recording.times[0] ?? end);
    return this.#zoomed ?? [end - Math.min(length, Math.max(age, length / 6)), end];
  }

  /** Those in the order of their paths, less the ones that ended before the visible span. */
  #lines() {
    const [from] = this.span();
    const lines = [...this.#recording.lines.values()].filter((line) => line.seen >= from);
    return inOrderOfPaths(lines, (line) => line.paths[0]);
  }

  /** @param {Line} line */
  #colour(line) {
    return this.#palette[line.colour % this.#palette.length];
  }

  /**
   * @param {Line} line
   * @param {import('./types.js').Cell[]} figures
   * @returns {Entry}
   */
  #entryOf(line, figures) {
    const { stale, value, raw } = line.latest;
    const staleness = stale ? 'stale' : '';
    // Beyond 2^53 a number has lost digits that the raw value still has.
    const rounded = Number(value) > Number.MAX_SAFE_INTEGER && value === Number(raw);
    const exact = figures.map((figure) => (rounded && figure === value ? raw : figure));
    return {
      key: line.key,
      path: line.paths[0],
      name: line.latest.counter,
      set: line.latest.set,
      instance: instanceLabel(line),
      note: this.#recording.isCurrent(line) ? staleness : 'no data',
      colour: this.#colour(line),
      hidden: line.hidden,
      figures: exact.map((figure) => display(figure, line.counter)),
      factor: line.hidden ? '' : this.#scaling.label(line),
    };
  }

  /** @returns {Entry[]} for the paths that have no line, or too many to draw */
  #pathEntries() {
    const drawn = new Set(this.#lines().flatMap((line) => line.paths));
    const blank = { instance: '', colour: '', hidden: false, figures: [], factor: '' };
    return (settings.paths ?? []).flatMap((path) => {
      const outcome = this.#recording.outcomes.get(path);
      if (!outcome) return [];
      const { count, comparable, error } = outcome;
      const entry = { key: path, path, name: path, ...blank };
      if (count > MAX_LINES_PER_PATH) {
        const note = `${MAX_LINES_PER_PATH} of ${counted(count, 'line')}`;
        const set = `The ${comparable ? 'highest' : 'first'} are drawn; the report has all`;
        return [{ ...entry, note, set }];
      }
      return count === 0 && !drawn.has(path) ? [{ ...entry, note: 'no data', set: error }] : [];
    });
  }

  /**
   * @param {Line[]} lines
   * @param {[start: number, end: number]} range
   */
  #drawPlot(lines, [start, end]) {
    /** @type {<T>(items: T[]) => T[]} with a point beyond each edge, so that lines reach it */
    const visible = (items) => items.slice(Math.max(0, start - 1), end + 1);
    const logarithmic = settings.scale === 'log';
    const units = new Set(lines.map((line) => unitOf(line.counter)));
    const unit = units.size === 1 && !this.#scaling.active ? [...units][0] : '';
    const title = this.#scaling.active ? 'Value × scale' : AXIS_TITLES[unit];
    setText(byId('axis-title'), title);
    // Colours repeat, so the legend's row at hand picks out its line.
    const key = pointedKey();
    const picked = lines.find((line) => line.key === key);
    this.#plot.draw({
      span: this.span(),
      times: visible(this.#recording.times),
      stale: visible(this.#recording.stale),
      marks: this.#marks,
      logarithmic,
      binary: unit.startsWith('B'),
      formatAxis: /^[Bs]/.test(unit) ? (value) => display(value, lines[0].counter) : compact,
      lines: lines.map((line) => {
        const factor = this.#scaling.factor(line);
        const place = (/** @type {number} */ value) =>
          logarithmic && !value ? NaN : value * factor;
        const values = visible(line.values).map((value) => (value === null ? null : place(value)));
        return { values, colour: this.#colour(line) + (picked && picked !== line ? FAINT : '') };
      }),
    });
  }

  /** @returns {[string, string] | null} */
  #emptyMessage() {
    if (settings.paths?.length) return null;
    return sets.size
      ? ['No counters on the chart', 'Pick some from the list of counters.']
      : ['Waiting for a provider', 'Start one with “perflua run”, and its counters appear here.'];
  }

  /** @param {string} key */
  #toggle(key) {
    const line = this.#recording.lines.get(key);
    if (line) line.hidden = !line.hidden;
    this.draw();
  }

  /** @param {Span | null} span */
  #zoom(span) {
    if (span) this.pause(true);
    const middle = span ? (span[0] + span[1]) / 2 : 0;
    const half = span ? Math.max(span[1] - span[0], NARROWEST_SPAN_MS) / 2 : 0;
    this.#zoomed = span && [middle - half, middle + half];
    this.#setPaused(Boolean(span));
  }

  /** The index of the visible sample nearest to the pointer, or -1. */
  #pointedIndex() {
    const { times } = this.#recording;
    const [start, end] = this.#recording.range(this.span());
    const at = this.#pointedAt;
    if (at === null || start >= end) return -1;
    let best = start;
    while (best + 1 < end && Math.abs(times[best + 1] - at) <= Math.abs(times[best] - at)) best++;
    return best;
  }

  /** @param {number | null} at */
  #point(at) {
    this.#pointedAt = at;
    const index = this.#pointedIndex();
    const time = this.#recording.times[index];
    const readings = this.#lines()
      .filter((line) => !line.hidden)
      .map((line) => ({
        name: [line.latest.counter, instanceLabel(line)].filter(Boolean).join(' · '),
        colour: this.#colour(line),
        text: display(line.values[index], line.counter),
        height: (line.values[index] || 0) * this.#scaling.factor(line),
      }));
    drawTooltip(index < 0 ? null : { time, x: this.#plot.xOf(time), readings });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const [from, to] = this.span();
    const centre = this.#pointedAt ?? to;
    const stretch = (/** @type {number} */ by) =>
      this.#zoom([centre - (centre - from) * by, centre + (to - centre) * by]);
    const step = (/** @type {number} */ by) => {
      const index = this.#pointedIndex();
      this.#point(index < 0 ? to : (this.#recording.times[index + by] ?? centre));
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      '+': () => stretch(0.5),
      '=': () => stretch(0.5),
      '-': () => stretch(2),
      Escape: () => this.#zoom(null),
    };
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  }
}
