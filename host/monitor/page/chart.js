// The chart view: decides what of the recording is visible, and draws it with its legend.
import { sets } from './catalog.js';
import { byId, setText, showEmpty, themeValue } from './dom.js';
import { compact, counted, display, unitOf } from './format.js';
import { drawLegend } from './legend.js';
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

/** @type {Record<string, string>} */
const AXIS_TITLES = {
  '': 'Value',
  '/s': 'Per second',
  '%': 'Percent',
  s: 'Time',
  B: 'Bytes',
  'B/s': 'Bytes per second',
};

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
  }

  /** @param {boolean} paused recording goes on, so resuming shows what happened meanwhile */
  pause(paused) {
    this.#frozenAt = paused ? (this.#frozenAt ?? this.#span()[1]) : null;
    if (!paused) this.#zoomed = null;
  }

  draw() {
    const recording = this.#recording;
    const range = recording.range(this.#span());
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
    drawLegend([...entries, ...this.#pathEntries()], {
      toggle: (key) => this.#toggle(key),
      remove: togglePath,
    });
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
    const [start, end] = this.#recording.range(this.#span());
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

  /** @returns {Span} */
  #span() {
    const end = this.#frozenAt ?? this.#recording.times.at(-1) ?? Date.now();
    const length = Number(settings.span) * 1000;
    // A young recording fills the width, rather than creep in from the edge.
    const age = end - (this.#recording.times[0] ?? end);
    return this.#zoomed ?? [end - Math.min(length, Math.max(age, length / 6)), end];
  }

  /** Those in the order of their paths, less the ones that ended before the visible span. */
  #lines() {
    const paths = settings.paths ?? [];
    const [from] = this.#span();
    return [...this.#recording.lines.values()]
      .filter((line) => line.seen >= from)
      .sort((a, b) => paths.indexOf(a.path) - paths.indexOf(b.path));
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
    const staleness = line.latest.stale ? 'stale' : '';
    return {
      key: line.key,
      path: line.path,
      name: line.latest.counter,
      set: line.latest.set,
      instance: instanceLabel(line),
      note: this.#recording.isCurrent(line) ? staleness : 'no data',
      colour: this.#colour(line),
      hidden: line.hidden,
      figures: figures.map((figure) => display(figure, line.counter)),
      factor: line.hidden ? '' : this.#scaling.label(line),
    };
  }

  /** @returns {Entry[]} for the paths that have no line, or too many to draw */
  #pathEntries() {
    const drawn = new Set(this.#lines().map((line) => line.path));
    const blank = { set: '', instance: '', colour: '', hidden: false, figures: [], factor: '' };
    return (settings.paths ?? []).flatMap((path) => {
      const count = this.#recording.matches.get(path);
      let note = count === 0 && !drawn.has(path) ? 'no data' : '';
      if (count && count > MAX_LINES_PER_PATH) {
        note = `${MAX_LINES_PER_PATH} of ${counted(count, 'line')} drawn; the report has all`;
      }
      return note ? [{ key: path, path, name: path, note, ...blank }] : [];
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
    this.#plot.draw({
      span: this.#span(),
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
        return { values, colour: this.#colour(line) };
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
    const [start, end] = this.#recording.range(this.#span());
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
      }));
    drawTooltip(index < 0 ? null : { time, x: this.#plot.xOf(time), readings });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const [from, to] = this.#span();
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
