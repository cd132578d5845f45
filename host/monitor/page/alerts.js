// The banners above the views.
import { byId, element, setChildren, Views } from './dom.js';

/**
 * @typedef {object} Alert
 * @property {'error' | 'warning'} level
 * @property {string} title
 * @property {string} text
 * @property {string | null} [detail] an error message; lines after the first are folded away
 */

/** @type {Views<HTMLElement>} */
const views = new Views();

/** @param {Alert} alert */
function banner({ level, title, text, detail }) {
  const made = element('div', `alert ${level}`, element('strong', '', title), text);
  const [message, ...traceback] = detail?.split('\n') ?? [];
  if (message) made.append(element('pre', '', message));
  if (traceback.some(Boolean)) {
    const rest = element('pre', '', traceback.join('\n'));
    made.append(element('details', '', element('summary', '', 'Details'), rest));
  }
  return made;
}

/** @param {Alert[]} alerts */
export function drawAlerts(alerts) {
  const keyed = alerts.map((alert) => ({ key: JSON.stringify(alert), ...alert }));
  setChildren(byId('alerts'), [...new Set(views.for(keyed, banner))]);
}
