// Counter paths, such as \Set(instance)\Counter. The page writes them; only the server reads them.

/**
 * @param {string} set
 * @param {string} instance '' in a single-instance set
 * @param {string} counter
 */
export function pathOf(set, instance, counter) {
  return instance ? `\\${set}(${instance})\\${counter}` : `\\${set}\\${counter}`;
}
