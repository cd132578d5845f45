// What the tree shows, as a flat list of rows.
import { hasNamedInstances, sets } from './catalog.js';
import { counted } from './format.js';
import { pathOf } from './paths.js';

/** @typedef {import('./types.js').CounterSet} CounterSet */
/** @typedef {import('./types.js').Counter} Counter */
/** @typedef {import('./types.js').InstanceList} InstanceList */

/**
 * @typedef {object} Node
 * @property {string} key
 * @property {number} level
 * @property {string} label
 * @property {CounterSet} set
 * @property {Counter} [counter]
 * @property {string} [instance] '*' for all; absent where the row cannot be charted
 * @property {string} [path]
 * @property {string} [note]
 * @property {boolean} [open] absent for a leaf
 */

/**
 * @typedef {object} Context
 * @property {string} search
 * @property {Map<string, InstanceList>} instances of the sets that have a counter open
 * @property {Map<string, InstanceList>} found instances whose names contain the search
 * @property {(key: string, otherwise: boolean) => boolean} isOpen
 */

/**
 * @param {CounterSet} set
 * @param {Counter} counter
 * @param {string} instance
 */
function chartable(set, counter, instance) {
  return { set, counter, instance, path: pathOf(set.name, instance, counter.name) };
}

/**
 * @param {Node} parent
 * @param {InstanceList | undefined} list
 * @returns {Node[]}
 */
function remainder({ key, level, set }, list) {
  const more = list ? list.count - list.instances.length : 0;
  const label = more ? `${counted(more, 'more instance')}; search for one` : 'No instances';
  return list && (more || !list.count) ? [{ key: `${key}\n\n`, level: level + 1, label, set }] : [];
}

/**
 * @param {CounterSet} set
 * @param {Counter} counter
 * @param {Context} context
 * @returns {Node[]}
 */
function counterNodes(set, counter, context) {
  const key = `${set.name}\n${counter.name}`;
  const named = hasNamedInstances(set);
  const open = named ? context.isOpen(key, false) : undefined;
  const target = chartable(set, counter, named ? '*' : '');
  const node = { key, level: 2, label: counter.name, open, ...target };
  const list = open ? context.instances.get(set.name) : undefined;
  const children = (list?.instances ?? []).map((label) => {
    return { key: `${key}\n${label}`, level: 3, label, ...chartable(set, counter, label) };
  });
  return [node, ...children, ...remainder(node, list)];
}

/**
 * @param {CounterSet} set
 * @param {InstanceList} list
 * @param {Context} context
 * @returns {Node[]}
 */
function instanceNodes(set, list, context) {
  return list.instances.flatMap((instance) => {
    const key = `${set.name}\n\n${instance}`;
    const open = context.isOpen(key, list.count === 1);
    const children = (open ? set.counters : []).map((counter) => {
      const label = counter.name;
      return { key: `${key}\n${label}`, level: 3, label, ...chartable(set, counter, instance) };
    });
    return [{ key, level: 2, label: instance, note: 'instance', set, open }, ...children];
  });
}

/**
 * @param {Context} context
 * @returns {Node[]}
 */
export function outline(context) {
  const terms = context.search.toLowerCase().split(/\s+/).filter(Boolean);
  return [...sets.values()].flatMap((set, index) => {
    const counters = set.counters.filter((counter) => {
      const text = `${set.name} ${counter.name} ${counter.description}`.toLowerCase();
      return terms.every((term) => text.includes(term));
    });
    const found = terms.length ? context.found.get(set.name) : undefined;
    if (terms.length && !counters.length && !found?.count) return [];
    const open = context.isOpen(set.name, terms.length > 0 || index === 0);
    const node = {
      key: set.name,
      level: 1,
      label: set.name,
      note: `${counters.length || ''}`,
      set,
      open,
    };
    if (!open) return [node];
    return [
      node,
      ...counters.flatMap((counter) => counterNodes(set, counter, context)),
      ...(found?.count ? [...instanceNodes(set, found, context), ...remainder(node, found)] : []),
    ];
  });
}
