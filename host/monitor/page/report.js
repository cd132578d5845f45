// The report view. Only the rows in sight are in the document, so a large set stays quick.
import { sets } from './catalog.js';
import {
  byId,
  control,
  element,
  setAttribute,
  setChildren,
  setText,
  showEmpty,
  Views,
} from './dom.js';
import { counted, display } from './format.js';
import { arrange, gridOf } from './grid.js';
import { change, settings, togglePath } from './settings.js';

/** @typedef {import('./grid.js').Grid} Grid */
/** @typedef {import('./grid.js').Row} Row */

const ROW_HEIGHT = 30; // as in views.css
const SPARE_ROWS = 8;
const MAX_ROWS = 500_000; // browsers cap an element's height

function spacer() {
  return element('tr', 'spacer', element('td'));
}

/** The name of the set to report on. */
export function reportedSet() {
  return settings.set || ([...sets.keys()][0] ?? '');
}

export class Report {
  #scroller = byId('report-scroll');
  #chooser = control('report-set', HTMLSelectElement);
  #spacers = [spacer(), spacer()];
  /** @type {Views<HTMLTableCellElement>} */
  #headings = new Views();
  /** @type {Views<HTMLTableRowElement>} */
  #lines = new Views();
  /** @type {Views<HTMLOptionElement>} */
  #options = new Views();
  /** @type {{ name: string, table: import('./types.js').Table } | null} */
  #data = null;
  /** @type {Grid | null} */
  #grid = null;
  /** @type {Row[]} */
  #rows = [];

  constructor() {
    this.#scroller.addEventListener('scroll', () => this.#drawRows());
    new ResizeObserver(() => this.#drawRows()).observe(this.#scroller);
    this.#chooser.addEventListener('change', () => {
      change({ set: this.#chooser.value, sort: '', filter: '' });
    });
    byId('report-body').addEventListener('click', ({ target }) => {
      const path = target instanceof HTMLElement && target.dataset.path;
      if (path) togglePath(path);
    });
  }

  /**
   * @param {string} name
   * @param {import('./types.js').Table} table
   */
  setTable(name, table) {
    this.#data = { name, table };
  }

  /** @param {string} name */
  has(name) {
    return this.#data?.name === name;
  }

  draw() {
    const name = reportedSet();
    const set = sets.get(name);
    const choices = [...new Set([...sets.keys(), name])].map((key) => ({ key }));
    setChildren(
      this.#chooser,
      this.#options.for(choices, ({ key }) => new Option(key, key)),
    );
    if (this.#chooser.value !== name) this.#chooser.value = name;

    const grid = set && this.#data?.name === name ? gridOf(set, this.#data.table) : null;
    this.#grid = grid;
    this.#rows = grid ? arrange(grid, settings) : [];
    if (grid) {
      const total = counted(grid.rows.length, grid.noun);
      const shown = Math.min(this.#rows.length, MAX_ROWS);
      const part = shown < grid.rows.length ? `${shown.toLocaleString()} of ` : '';
      setText(byId('report-count'), part + total);
      setAttribute(byId('report'), 'aria-rowcount', shown + 1);
      this.#drawHeadings(grid);
    }
    this.#drawRows();
    showEmpty(byId('report-empty'), this.#emptyMessage(name));
  }

  /** Every row that passes the filter, in the order shown. */
  rows() {
    const headings = this.#grid ? [this.#grid.noun, ...this.#grid.columns.map((c) => c.label)] : [];
    return [headings, ...this.#rows.map((row) => [row.label, ...row.values])];
  }

  /**
   * @param {string} name
   * @returns {[string, string] | null}
   */
  #emptyMessage(name) {
    if (!name) return ['Waiting for a provider', 'Start one with “perflua run”.'];
    if (!sets.has(name))
      return [`“${name}” is not running`, 'It appears here when it is published.'];
    if (!this.#grid) return ['', 'Loading…'];
    if (!this.#grid.rows.length) return ['No instances', 'They appear here when they are created.'];
    return this.#rows.length ? null : ['No matching rows', `None contains “${settings.filter}”.`];
  }

  /** @param {Grid} grid */
  #drawHeadings(grid) {
    const corner = { key: '*', label: grid.noun.replace(/^./, (c) => c.toUpperCase()), help: '' };
    const columns = [corner, ...grid.columns.map((column) => ({ key: column.label, ...column }))];
    const cells = this.#headings.for(columns, ({ key }) => {
      const button = element('button');
      const firstOrder = key === '*' ? 'up' : 'down';
      button.addEventListener('click', () => {
        const reversed = settings.order === 'up' ? 'down' : 'up';
        change({ sort: key, order: settings.sort === key ? reversed : firstOrder });
        this.#scroller.scrollTop = 0;
      });
      return element('th', key === '*' ? '' : 'number', button);
    });
    const direction = settings.order === 'up' ? 'ascending' : 'descending';
    columns.forEach(({ key, label, help }, index) => {
      setText(cells[index].children[0], label);
      cells[index].title = help;
      setAttribute(cells[index], 'aria-sort', settings.sort === key ? direction : undefined);
    });
    setChildren(byId('report-head'), cells);
  }

  #drawRows() {
    const grid = this.#grid;
    if (!grid) return;
    const count = Math.min(this.#rows.length, MAX_ROWS);
    const room = Math.ceil(this.#scroller.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const top = Math.floor(this.#scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS;
    const start = Math.max(0, Math.min(top, count - room));
    const rows = this.#rows.slice(start, Math.min(count, start + room));
    const slots = rows.map((_, index) => ({ key: `${grid.columns.length} ${start + index}` }));
    const lines = this.#lines.for(slots, () => {
      const head = element('th', '', element('span'), element('span', 'badge'));
      return element('tr', '', head, ...grid.columns.map(() => element('td', 'number')));
    });
    rows.forEach((row, index) => {
      setAttribute(lines[index], 'aria-rowindex', start + index + 2);
      this.#drawRow(lines[index], grid, row);
    });
    [start, count - start - rows.length].forEach((hiddenRows, index) => {
      this.#spacers[index].hidden = hiddenRows === 0;
      this.#spacers[index].style.height = `${hiddenRows * ROW_HEIGHT}px`;
    });
    setChildren(byId('report-body'), [this.#spacers[0], ...lines, this.#spacers[1]]);
  }

  /**
   * @param {HTMLTableRowElement} line
   * @param {Grid} grid
   * @param {Row} row
   */
  #drawRow(line, grid, row) {
    const [head, ...cells] = line.cells;
    line.classList.toggle('stale', row.stale);
    head.title = row.label;
    setText(head.children[0], row.label);
    setText(head.children[1], row.stale ? 'stale' : '');
    cells.forEach((cell, column) => {
      const { counter, path } = grid.cell(row, column);
      setText(cell, display(row.values[column], counter));
      cell.title = String(row.values[column] ?? '');
      cell.dataset.path = path;
      cell.classList.toggle('charted', settings.paths?.includes(path) ?? false);
    });
  }
}
