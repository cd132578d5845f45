// The drawing itself, on dygraphs. No name is handed to it, since it writes labels as markup.
import { byId, themeValue } from './dom.js';
import { compact, timeOfDay } from './format.js';

/** @typedef {import('./recording.js').Span} Span */
/** @typedef {{ time: number, label: string, failed: boolean }} Mark */

/**
 * @typedef {object} Picture
 * @property {Span} span
 * @property {number[]} times
 * @property {boolean[]} stale
 * @property {{ values: (number | null)[], colour: string }[]} lines
 * @property {Mark[]} marks
 * @property {boolean} logarithmic
 * @property {boolean} binary whether the axis counts bytes
 * @property {(value: number) => string} formatAxis
 */

const HEADROOM = 1.08; // for the marks' labels

// The page has its own legend, and this one's inline styles break the content security policy.
Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);

/**
 * @param {number} least
 * @param {number} peak
 * @returns {[number, number]}
 */
function logarithmicRange(least, peak) {
  const bottom = Math.floor(Math.log10(least));
  const decades = Math.max(1, Math.log10(peak) - bottom);
  return [10 ** bottom, 10 ** (bottom + decades * HEADROOM)];
}

/**
 * A line at each power of ten, where dygraphs' own ticker draws nine.
 * @param {(value: number) => string} format
 * @returns {import('dygraphs').dygraphs.Ticker}
 */
function decadeTicker(format) {
  return (least, most, pixels) => {
    const [first, last] = [Math.ceil(Math.log10(least)), Math.floor(Math.log10(most))];
    const step = Math.ceil(((last - first + 1) * 24) / Math.max(pixels, 24)) || 1;
    const ticks = [];
    for (let power = first; power <= last; power += step) {
      ticks.push({ v: 10 ** power, label: format(10 ** power) });
    }
    return ticks;
  };
}

export class Plot {
  #graph;
  /** @type {Picture | null} */
  #picture = null;

  /**
   * @param {object} events
   * @param {(span: Span | null) => void} events.zoom null asks for the whole span again
   * @param {(time: number | null) => void} events.point
   */
  constructor({ zoom, point }) {
    const frame = byId('chart-frame');
    this.#graph = new Dygraph(byId('chart'), [[0, null]], {
      labels: ['time', '0'],
      connectSeparatedPoints: true,
      highlightCircleSize: 0,
      strokeWidth: 1.75,
      pointSize: 1.5,
      rightGap: 2,
      yRangePad: 8,
      axisLabelFontSize: 11,
      interactionModel: { ...Dygraph.defaultInteractionModel, dblclick: () => zoom(null) },
      zoomCallback: (from, to) => zoom([from, to]),
      underlayCallback: (canvas, area) => this.#drawMarks(canvas, area),
    });
    frame.addEventListener('pointermove', (event) => {
      const x = event.clientX - frame.getBoundingClientRect().left;
      point(event.buttons && event.pointerType === 'mouse' ? null : this.#graph.toDataXCoord(x));
    });
    frame.addEventListener('pointerleave', () => point(null));
    new ResizeObserver(() => {
      if (frame.clientWidth) this.#graph.resize(frame.clientWidth, frame.clientHeight);
    }).observe(frame);
  }

  /** @param {Picture} picture */
  draw(picture) {
    this.#picture = picture;
    const { times, lines, logarithmic } = picture;
    const rows = times.map((time, i) => [new Date(time), ...lines.map((line) => line.values[i])]);
    const blank = !rows.length || !lines.length;
    const sizes = lines.flatMap((line) => line.values.flatMap((value) => value || []));
    const peak = sizes.reduce((a, b) => Math.max(a, b), 0);
    const logscale = logarithmic && peak > 0;
    const least = sizes.reduce((a, b) => Math.min(a, b), peak);
    const grid = themeValue('grid');
    this.#graph.updateOptions({
      file: blank ? [[new Date(picture.span[0]), null]] : rows,
      labels: ['time', ...(blank ? ['0'] : lines.map((_, index) => String(index)))],
      colors: lines.map((line) => line.colour),
      dateWindow: picture.span,
      logscale,
      labelsKMG2: picture.binary,
      gridLineColor: grid,
      gridLineWidth: 1,
      axisLineColor: 'transparent',
      axes: {
        x: {
          drawGrid: false,
          pixelsPerLabel: 90,
          ticker: Dygraph.dateTicker,
          axisLabelFormatter: (time) => timeOfDay(time),
        },
        y: {
          valueRange: logscale ? logarithmicRange(least, peak) : [0, peak * HEADROOM || 1],
          ticker: logscale ? decadeTicker(picture.formatAxis) : Dygraph.numericTicks,
          axisLabelWidth: picture.formatAxis === compact ? 40 : 64,
          pixelsPerLabel: 36,
          axisLabelFormatter: (value) => picture.formatAxis(Number(value)),
        },
      },
    });
  }

  /** @param {number} time */
  xOf(time) {
    return this.#graph.toDomXCoord(time) ?? 0;
  }

  /**
   * @param {CanvasRenderingContext2D} canvas
   * @param {{ x: number, y: number, w: number, h: number }} area
   */
  #drawMarks(canvas, area) {
    if (!this.#picture) return;
    const { times, stale, marks, span } = this.#picture;
    canvas.save();
    canvas.fillStyle = themeValue('warning-wash');
    for (let i = 1; i < times.length; i++) {
      const left = Math.floor(Math.max(area.x, this.xOf(times[i - 1])));
      if (stale[i]) canvas.fillRect(left, area.y, Math.ceil(this.xOf(times[i])) - left, area.h);
    }
    canvas.font = `600 11px ${getComputedStyle(document.body).fontFamily}`;
    canvas.setLineDash([4, 3]);
    let free = Infinity;
    for (const mark of marks.filter(({ time }) => time >= span[0] && time <= span[1]).reverse()) {
      const x = Math.round(this.xOf(mark.time)) - 0.5;
      canvas.strokeStyle = canvas.fillStyle = themeValue(mark.failed ? 'error' : 'muted');
      canvas.beginPath();
      canvas.moveTo(x, area.y);
      canvas.lineTo(x, area.y + area.h);
      canvas.stroke();
      const left = x - 6 - canvas.measureText(mark.label).width;
      if (x > free || left < area.x) continue;
      canvas.fillText(mark.label, left, area.y + 11);
      free = left - 4;
    }
    canvas.restore();
  }
}
