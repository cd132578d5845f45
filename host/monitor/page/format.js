// Numbers and times, for people.

/** @typedef {import('./types.js').Counter} Counter */

const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export const NO_VALUE = '–';

/** @param {number} value */
function plain(value) {
  return Math.abs(value) >= 100 ? whole.format(value) : short.format(value);
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} suffixes one for each power of `step`
 */
function stepped(value, step, suffixes) {
  let power = 0;
  while (Math.abs(value) >= step ** (power + 1) && power < suffixes.length - 1) power++;
  return plain(value / step ** power) + suffixes[power];
}

/** @param {number} value */
export function compact(value) {
  return stepped(value, 1000, ['', 'k', 'M', 'G', 'T', 'P', 'E']);
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return stepped(seconds * 1e9, 1000, [' ns', ' µs', ' ms']);
  if (seconds >= 172_800) return `${plain(seconds / 86_400)} d`;
  return seconds < 120 ? `${plain(seconds)} s` : stepped(seconds, 60, [' s', ' min', ' h']);
}

/**
 * The counter's unit: '', '/s', '%', 's', 'B' or 'B/s'. Only its names can say that it is bytes.
 * @param {Counter | undefined} counter
 */
export function unitOf(counter) {
  if (!counter) return '';
  const isMultiple = /\b[kmgt]i?b\b|\wbytes|bits|%/i.test(counter.name);
  const isBytes =
    !isMultiple && /\bbytes\b|_bytes(_total)?$/i.test(`${counter.name} ${counter.metric}`);
  return isBytes && ['', '/s'].includes(counter.unit) ? `B${counter.unit}` : counter.unit;
}

/**
 * @param {number | string | null | undefined} value
 * @param {Counter | undefined} counter
 */
export function display(value, counter) {
  if (value === null || value === undefined || Number.isNaN(value)) return NO_VALUE;
  if (typeof value === 'string' && (!counter || counter.type === 'perf_counter_text')) return value;
  const number = Number(value);
  const exact = () => BigInt(typeof value === 'string' ? value : Math.round(value));
  if (counter?.hex) return `0x${exact().toString(16).toUpperCase()}`;
  const unit = unitOf(counter);
  if (unit === 's') return duration(number);
  if (unit === '%') return `${number.toFixed(1)}%`;
  if (unit.startsWith('B')) {
    return stepped(number, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB']) + unit.slice(1);
  }
  return (typeof value === 'string' ? whole.format(exact()) : plain(number)) + unit;
}

/** @param {number | Date} time */
export function timeOfDay(time) {
  return clock.format(time);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}
