// What the user has chosen. It lives in the URL's fragment, so a link shows the same thing.

const DEFAULTS = {
  view: 'chart',
  interval: '1',
  span: '60',
  scale: 'auto',
  set: '',
  sort: '',
  order: 'down',
  filter: '',
};

/** @typedef {typeof DEFAULTS & { paths: string[] | null }} Settings null paths: none chosen yet */

export const MAX_PATHS = 100;

const keys = /** @type {(keyof typeof DEFAULTS)[]} */ (Object.keys(DEFAULTS));

/** @type {Partial<Record<keyof typeof DEFAULTS, string[]>>} */
const CHOICES = {
  view: ['chart', 'report'],
  interval: ['0.25', '0.5', '1', '2', '5', '15', '60'],
  span: ['60', '300', '900', '3600'],
  scale: ['auto', 'actual', 'log'],
};

/** @returns {Settings} */
function fromUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const paths = [...new Set(given.getAll('path').filter(Boolean))].slice(0, MAX_PATHS);
  const read = { ...DEFAULTS, paths: given.has('path') ? paths : null };
  for (const key of keys) {
    const value = given.get(key);
    if (value !== null && (CHOICES[key]?.includes(value) ?? true)) read[key] = value;
  }
  return read;
}

export const settings = fromUrl();

/** @type {((changed: Partial<Settings>) => void)[]} */
const listeners = [];

/** @param {(changed: Partial<Settings>) => void} listener */
export function onSettingsChange(listener) {
  listeners.push(listener);
}

/** @param {Partial<Settings>} changed */
export function change(changed) {
  Object.assign(settings, changed);
  const pairs = keys.filter((key) => settings[key] !== DEFAULTS[key]).map((k) => [k, settings[k]]);
  const paths = settings.paths?.length === 0 ? [''] : (settings.paths ?? []);
  const fragment = new URLSearchParams([...pairs, ...paths.map((path) => ['path', path])]);
  history.replaceState(null, '', `#${fragment}`);
  for (const listener of listeners) listener(changed);
}

/** @param {string} path */
export function togglePath(path) {
  const paths = settings.paths ?? [];
  const others = paths.filter((other) => other !== path);
  change({ paths: others.length < paths.length ? others : [...paths, path].slice(-MAX_PATHS) });
}

window.addEventListener('hashchange', () => change(fromUrl()));
