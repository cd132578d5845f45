// The values at one moment, beside the pointer.
import { byId, element } from './dom.js';
import { timeOfDay } from './format.js';

const MAX_ROWS = 12;
const OFFSET = 12;

/** @typedef {{ name: string, colour: string, text: string, height: number }} Reading */

/** @param {{ time: number, x: number, readings: Reading[] } | null} moment */
export function drawTooltip(moment) {
  const tooltip = byId('tooltip');
  const cursor = byId('cursor');
  tooltip.hidden = cursor.hidden = !moment;
  if (!moment) return;
  const readings = [...moment.readings];
  if (readings.length > MAX_ROWS) readings.sort((a, b) => b.height - a.height);
  const rows = readings.slice(0, MAX_ROWS).map(({ name, colour, text }) => {
    const swatch = element('i', 'swatch');
    swatch.style.setProperty('--line', colour);
    return element(
      'div',
      '',
      swatch,
      element('span', 'name', name),
      element('span', 'number', text),
    );
  });
  const more = readings.length - rows.length;
  if (more) rows.push(element('div', 'muted', `and ${more} more`));
  tooltip.replaceChildren(element('div', 'muted', timeOfDay(moment.time)), ...rows);
  cursor.style.left = `${moment.x}px`;
  tooltip.style.left = '0';
  const width = tooltip.offsetWidth;
  const fitsRight = moment.x + OFFSET + width <= byId('chart-frame').clientWidth;
  tooltip.style.left = `${Math.max(0, fitsRight ? moment.x + OFFSET : moment.x - OFFSET - width)}px`;
}
