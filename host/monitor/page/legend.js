// The table under the chart: a row for each line, and for each path that has something to explain.
import { byId, element, setAttribute, setChildren, setText, Views } from './dom.js';

/**
 * @typedef {object} Entry
 * @property {string} key
 * @property {string} path what removing it takes off the chart
 * @property {string} name
 * @property {string} set
 * @property {string} instance
 * @property {string} note such as "stale"
 * @property {string} colour '' where there is no line
 * @property {boolean} hidden
 * @property {string[]} figures last, average, minimum and maximum
 * @property {string} factor
 */

const FIGURES = ['Last', 'Average', 'Minimum', 'Maximum'];

/** @typedef {{ toggle: (key: string) => void, remove: (path: string) => void }} Actions */

class Row {
  #swatch = element('i', 'swatch');
  #name = element('span');
  #set = element('span', 'muted wide-only');
  #inlineInstance = element('span', 'muted narrow-only');
  #toggle = element('button', 'toggle', this.#swatch, this.#name, this.#set, this.#inlineInstance);
  #note = element('span', 'badge');
  #instance = element('td', 'instance wide-only');
  #figures = FIGURES.map((label) => element('td', `number ${label.toLowerCase()}`));
  #factor = element('td', 'number muted factor');
  #remove = element('button', 'quiet icon remove', '×');
  #path = '';

  /**
   * @param {string} key
   * @param {Actions} actions
   */
  constructor(key, actions) {
    const head = element('th', '', this.#toggle, this.#note);
    head.scope = 'row';
    const rest = [...this.#figures, this.#factor, element('td', '', this.#remove)];
    this.element = element('tr', '', head, this.#instance, ...rest);
    this.#figures.forEach((cell, index) => (cell.dataset.label = FIGURES[index]));
    this.#toggle.addEventListener('click', () => actions.toggle(key));
    this.#remove.addEventListener('click', () => actions.remove(this.#path));
  }

  /** @param {Entry} entry */
  show(entry) {
    this.#path = entry.path;
    this.#swatch.style.setProperty('--line', entry.colour);
    setText(this.#name, entry.name);
    setText(this.#set, entry.set);
    setText(this.#inlineInstance, entry.instance || entry.set);
    setText(this.#instance, entry.instance);
    setText(this.#note, entry.note);
    setText(this.#factor, entry.factor);
    this.#figures.forEach((cell, index) => setText(cell, entry.figures[index] ?? ''));
    setAttribute(this.#toggle, 'aria-pressed', entry.colour ? !entry.hidden : undefined);
    this.#toggle.title = entry.colour ? 'Show or hide this line' : '';
    this.#instance.title = entry.instance;
    this.#remove.title = this.#remove.ariaLabel = `Remove ${entry.path}`;
  }
}

/** @type {Views<Row>} */
const views = new Views();

/**
 * @param {Entry[]} entries
 * @param {Actions} actions
 */
export function drawLegend(entries, actions) {
  const rows = views.for(entries, (entry) => new Row(entry.key, actions));
  rows.forEach((row, index) => row.show(entries[index]));
  const elements = rows.map((row) => row.element);
  setChildren(byId('legend'), elements);
  byId('legend-card').hidden = entries.length === 0;
}
