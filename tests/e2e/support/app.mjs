// A small counter set and script preamble that the tests of the Lua host share.
import { manifest } from './manifest.mjs';

export const appSets = [
  { name: 'App', instances: 'multiple', counters: ['A', 'B', { name: 'Note', type: 'counter_text' }] },
  { name: 'Other', counters: ['Value'] },
];
export const appManifest = manifest(appSets);

/** One line, so that the script's own first line is line 2. */
export const PRELUDE =
  'local perf = require "perf" local set = perf.counterset "App" local x = set:instance "x"\n';

export const hostApp = (box, script, flags = [], more = {}) =>
  box.host({ 'app.man': appManifest, 'app.lua': PRELUDE + script, ...more }, flags);

export const stat = (name, script = 'app') => `\\Perflua Script(${script})\\${name}`;

export const lines = (text) => text.split('\n').filter(Boolean);

export const evaluate = async (box, code, ...flags) =>
  (await box.ok(['eval', ...flags, code])).stdout.trimEnd();
