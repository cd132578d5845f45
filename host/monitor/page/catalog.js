// The counter sets that exist now.
import { get } from './api.js';
import { pathOf } from './paths.js';

/** @typedef {import('./types.js').CounterSet} CounterSet */
/** @typedef {import('./types.js').InstanceList} InstanceList */

const OWN_SET = 'Perflua Script';
const SUGGESTED_PATHS = 5;
const FEW_INSTANCES = 6;

/** @type {Map<string, CounterSet>} by name, in the order of their manifests */
export const sets = new Map();

let known = '';

/** Resolves to whether anything changed. */
export async function refreshCatalog() {
  /** @type {{ sets: CounterSet[] }} */
  const answer = await get('sets');
  const text = JSON.stringify(answer);
  if (text === known) return false;
  known = text;
  sets.clear();
  const isOwn = (/** @type {CounterSet} */ set) => Number(set.name === OWN_SET);
  for (const set of answer.sets.filter((s) => s.running).sort((a, b) => isOwn(a) - isOwn(b))) {
    // Paths go by name, so sets of one name are one set here.
    const counters = sets.get(set.name)?.counters ?? [];
    const names = new Set(counters.map((counter) => counter.name));
    const added = set.counters.filter((counter) => counter.displayed && !names.has(counter.name));
    sets.set(set.name, { ...set, counters: [...counters, ...added] });
  }
  return true;
}

/**
 * @param {string} set
 * @param {string} name
 */
export function findCounter(set, name) {
  return sets.get(set)?.counters.find((counter) => counter.name === name);
}

/** @param {CounterSet} set */
export function hasNamedInstances(set) {
  return set.instances.startsWith('multiple');
}

/**
 * @param {string[][]} parameters
 * @returns {Promise<Map<string, InstanceList>>}
 */
export async function listInstances(parameters) {
  /** @type {{ sets: InstanceList[] }} */
  const answer = await get('instances', parameters);
  return new Map(answer.sets.map((list) => [list.name, list]));
}

/** Something worth seeing on a first visit: the leading counters of the leading sets. */
export async function suggestPaths() {
  const lists = await listInstances([['limit', '1']]);
  const columns = [...sets.values()].map((set) => {
    const { count = 0, instances = [] } = lists.get(set.name) ?? {};
    let instance = count <= FEW_INSTANCES ? '*' : instances[0];
    if (set.instances === 'multipleAggregate') instance = '_Total';
    if (!hasNamedInstances(set)) instance = '';
    const numeric = set.counters.filter((counter) => counter.type !== 'perf_counter_text');
    const paths = numeric.map((counter) => pathOf(set.name, instance, counter.name));
    const isWhole = instance !== instances[0] || instance === '_Total';
    const hasValues = count > 0 || !hasNamedInstances(set);
    return {
      paths,
      worth: set.name === OWN_SET ? 0 : 1 + Number(hasValues) + Number(hasValues && isWhole),
    };
  });
  const best = Math.max(...columns.map((column) => column.worth));
  const chosen = columns.filter((column) => column.worth === best);
  const ranks = Array.from({ length: SUGGESTED_PATHS }, (_, rank) => rank);
  const paths = ranks.flatMap((rank) => chosen.flatMap((set) => set.paths.slice(rank, rank + 1)));
  return paths.slice(0, SUGGESTED_PATHS);
}
