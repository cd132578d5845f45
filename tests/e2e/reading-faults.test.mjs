// A running typeperf while its providers are killed, stopped and restarted, and the clock steps.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { describe } from 'node:test';

import { has, isRoot, manifest, needs, perflua, sanitizers, test, until } from './harness.mjs';

// Busy counts the clock, so its true value is 100%. Each run starts far above the one before, so
// a rate across two runs would be enormous.
const files = {
  'job.man': manifest([
    { name: 'Job', instances: 'multipleAggregate', counters: [
      { name: 'Busy', type: 'precision_100ns_timer', baseID: 2, aggregate: 'avg' },
      { type: 'large_raw_base' },
      { name: 'Ticks/sec', type: 'counter_bulk_count' },
    ] },
  ]),
  'job.lua': `
    local perf = require "perf"
    local job = perf.counterset("Job"):instance(perf.args.name)
    local offset = tonumber(perf.args.run) * 10^15 // 1
    perf.on("collect_start", function()
      local now = perf.ticks()
      job:update{ [1] = math.tointeger(offset) + now, [2] = now, [3] = now }
    end)`,
};
const settings = (name, run) => ['--set', `name=${name}`, '--set', `run=${run}`];
const host = (box, name, run) => box.host(Object.keys(files), settings(name, run));

function watch(box, paths, options) {
  const child = box.start(['typeperf', ...paths, '-si', '0.02'], options);
  const rows = () => child.stdout.split('\n').slice(1, -1).map((line) => line.slice(1, -1).split('","'));
  return {
    child,
    rows,
    /** Waits for a new row in which exactly these columns have values. */
    async shows(...present) {
      const seen = rows().length;
      const fits = (row) => present.every((want, i) => (row[i + 1] !== ' ') === want);
      await until(() => rows().slice(seen).some(fits), `a row like ${present}`);
    },
    assertNoSpike() {
      for (const row of rows()) assert.match(row.slice(1).join(), /^((100\.000000| ),?)+$/);
    },
  };
}

const PATHS = ['\\Job(steady)\\Busy', '\\Job(frail)\\Busy', '\\Job(_Total)\\Busy'];
const UNSHARE = [...(isRoot ? [] : ['--map-root-user']), '--pid', '--kill-child', '--mount-proc'];
const hasNamespaces = has('unshare') && spawnSync(has('unshare'), [...UNSHARE, 'true']).status === 0;

describe('faults', { concurrency: 4 }, () => {
  test('a provider is killed and started again', async (box) => {
    box.write(files);
    await host(box, 'steady', 0);
    const frail = await host(box, 'frail', 1);
    const reader = watch(box, PATHS);
    await reader.shows(true, true, true);
    await frail.stop('SIGKILL');
    await reader.shows(true, false, true);
    await until(() => fs.readdirSync(box.runtimeDir).length === 1, 'its socket to be swept');
    await host(box, 'frail', 2);
    await reader.shows(true, true, true);
    reader.assertNoSpike();
  });

  test('a provider is stopped and continued', async (box) => {
    box.write(files);
    await host(box, 'steady', 0);
    const frail = await host(box, 'frail', 1);
    const reader = watch(box, PATHS);
    await reader.shows(true, true, true);
    frail.kill('SIGSTOP');
    const once = box.ok(['query', '--json', '\\Job\\Busy']);
    for (let i = 0; i < 3; i++) await reader.shows(true, false, true);
    const { stdout, stderr } = await once;
    assert.deepEqual(JSON.parse(stdout).map((row) => row.instance), ['steady', '_Total']);
    const warning = new RegExp(`warning: .*\\(pid ${frail.pid}\\) did not answer`, 'g');
    assert.match(stderr, warning);
    assert.equal(reader.child.stderr.match(warning).length, 1);
    frail.kill('SIGCONT');
    await reader.shows(true, true, true);
    reader.assertNoSpike();
  });

  test('a provider restarts with the same PID', hasNamespaces ? {} : { skip: 'needs PID namespaces' }, async (box) => {
    box.write(files);
    await box.ok(['lodctr', '/m:job.man']);
    const reader = watch(box, [PATHS[1]]);
    for (const run of [1, 2, 3]) {
      const args = [...UNSHARE, perflua, 'run', ...settings('frail', run), ...Object.keys(files)];
      const contained = box.start(args, { program: has('unshare') });
      try {
        await contained.waitFor(/is running as pid 1\b/);
        reader.child.kill('SIGCONT');
        await reader.shows(true);
        await reader.shows(true);
        reader.child.kill('SIGSTOP'); // so that no sample falls between the two runs
      } finally {
        await contained.stop('SIGKILL');
      }
    }
    reader.assertNoSpike();
  });

  test('the wall clock steps', sanitizers ? { skip: 'libfaketime cannot be loaded before a sanitizer' } : needs('faketime'), async (box) => {
    box.write(files);
    const library = await box.ok(['now', 'printenv', 'LD_PRELOAD'], { program: has('faketime') });
    const step = (offset) => fs.renameSync(box.write('clock.new', `${offset}\n`), box.path('clock'));
    step('+0');
    const env = {
      LD_PRELOAD: library.stdout.trim().replace(/libfaketime\.so/, 'libfaketimeMT.so'),
      FAKETIME_TIMESTAMP_FILE: box.path('clock'),
      FAKETIME_NO_CACHE: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
    };
    await box.host(Object.keys(files), settings('steady', 0), { env });
    const reader = watch(box, ['\\Job(steady)\\Ticks/sec'], { env });
    await reader.shows(true);
    for (const years of [5, -5]) {
      step(`${years > 0 ? '+' : ''}${years}y`);
      const shift = (row) => Number(row[0].slice(6, 10)) - new Date().getFullYear();
      await until(() => reader.rows().filter((row) => Math.abs(shift(row) - years) <= 1).length > 2);
    }
    // A rate over a step of years would be none, or all but zero, or beyond any number of cores.
    for (const row of reader.rows().slice(1)) assert.ok(row[1] > 1e3 && row[1] < 1e11, row.join());
  });
});
