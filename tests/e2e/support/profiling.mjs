// What the tests of profilers share.
import fs from 'node:fs';
import path from 'node:path';

import { buildSetting, root } from '../harness.mjs';

export const luaFlags = ['LUA_CFLAGS', 'LUA_LDFLAGS']
  .flatMap((name) => buildSetting(name).split(';'))
  .filter(Boolean);

/** The options that start a process under a profiler. */
export const under = (id, env = {}) => ({
  env: { PERFLUA_ENABLE_PROFILING: '1', PERFLUA_PROFILER: id, ...env },
});

export const compileLibrary = (box, source, output, flags = []) =>
  box.compile(source, { output, libraries: [], flags: ['-shared', '-fPIC', ...flags] });

const probes = new Map();

/** Writes probe_profiler.c's library into the sandbox, compiling it only once. */
export async function probe(box, name = 'probe.so', flags = []) {
  if (probes.has(name)) return box.write(name, probes.get(name));
  const source = path.join(root, 'tests/e2e/support/probe_profiler.c');
  const library = await compileLibrary(box, source, name, [...flags, ...luaFlags]);
  probes.set(name, fs.readFileSync(library));
  return library;
}

/** Hosts a script until it prints "done", and returns what the process wrote. */
export async function runScript(box, script, options, flags = []) {
  const host = await box.host({ 'app.lua': script }, ['--no-watch', ...flags], options);
  await host.waitFor(/^done$/m);
  return { pid: host.pid, ...(await host.stop()) };
}

/** The samples in the folded stacks that match. */
export const samples = (folded, pattern = /./) =>
  folded
    .split('\n')
    .map((line) => line.match(/^(.*) (\d+)$/))
    .reduce((sum, match) => sum + (match && pattern.test(match[1]) ? Number(match[2]) : 0), 0);
