/** @typedef {import('./types.js').Cell} Cell */

/** @param {Cell} cell */
function field(cell) {
  if (typeof cell !== 'string') return Number.isFinite(cell) ? String(cell) : '';
  // A spreadsheet would run such a name as a formula.
  const text = /^\s*[=+\-@]/.test(cell) ? `'${cell}` : cell;
  return `"${text.replaceAll('"', '""')}"`;
}

/**
 * @param {string} name
 * @param {Cell[][]} rows
 */
export function downloadCsv(name, rows) {
  const text = rows.map((row) => `${row.map(field).join(',')}\r\n`);
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob(text, { type: 'text/csv' }));
  link.download = `${name}-${new Date().toISOString().slice(0, 19).replaceAll(':', '')}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
