// A thousand reloads, good and broken, under a counting timer and two consumers that never pause.
// labels: threads
import assert from 'node:assert/strict';

import { manifest, sanitizers, test } from './harness.mjs';
import { PRELUDE, evaluate, lines } from './support/app.mjs';
import { usage } from './support/usage.mjs';

const RELOADS = 1000;
const POISON = 1e12;

const MANIFESTS = [
  ['A', 'B'],
  [{ id: 2, name: 'B' }, { id: 3, name: 'Extra' }, { id: 1, name: 'A' }],
].map((counters) => manifest([{ name: 'App', instances: 'multiple', counters }]));

// Each tick is counted in a counter, a bound table, perf.state, and outside the host.
const GOOD = `${PRELUDE}local bound = x:bind{B = 0}
  perf.state.ticks = perf.state.ticks or 0
  perf.every(0.001, function()
    if perf.state.stopped then return end
    x:increment "A" bound.B = bound.B + 1 perf.state.ticks = perf.state.ticks + 1
    io.write "."
  end)
  perf.spawn(function() local _ <close> = assert(io.open "app.man") perf.sleep(99) end)
  set:on("add_counter", function() end)`;
const BROKEN = [
  'not Lua',
  `${GOOD} x:increment("A", ${POISON}) bound.B = ${POISON} perf.state.ticks = 0 error "broken"`,
  `${GOOD} x:delete() set:instance("x"):set("A", 0) set:instance("y"):set("A", ${POISON}) x:get "A"`,
];

test(`${RELOADS} reloads lose nothing and leak nothing`, async (box, context) => {
  const host = await box.host({ 'app.man': MANIFESTS[0], 'app.lua': GOOD }, ['--no-watch']);
  const readers = [1, 2].map(() => box.start(['typeperf', '-si', '0.001', '\\App(x)\\A', '\\App(x)\\B']));
  await Promise.all(readers.map((reader) => reader.waitFor(/\d"\n/)));

  const reload = () =>
    new Promise((resolve) => {
      const start = host.stderr.length;
      const listener = () => {
        const outcome = host.stderr.slice(start).match(/(info: reloaded)|error: reload failed/);
        if (!outcome) return;
        host.process.stderr.off('data', listener);
        resolve(Boolean(outcome[1]));
      };
      host.process.stderr.on('data', listener);
      host.kill('SIGHUP');
    });
  let early;
  let late;
  for (let i = 1; i <= RELOADS; i++) {
    const good = i % 5 < 3;
    box.write({ 'app.lua': good ? GOOD : BROKEN[i % 3], 'app.man': MANIFESTS[Number(i % 7 < 3)] });
    assert.equal(await reload(), good, `reload ${i}`);
    if (i === RELOADS / 5) early = usage(host);
    if (i === RELOADS) late = usage(host);
  }

  const ticks = await evaluate(box, 'perf.state.stopped = true return perf.state.ticks');
  assert.deepEqual((await box.query(['\\App\\A', '\\App\\B'])).map((row) => row.raw), [ticks, ticks]);
  let samples = 0;
  for (const reader of readers) {
    let last = 0;
    for (const line of lines((await reader.stop('SIGINT')).stdout).slice(1)) {
      const [a, b] = line.split(',').slice(1).map((cell) => parseFloat(cell.slice(1)));
      assert.ok(a === b && a >= last && a <= Number(ticks), `${line} after ${last}`);
      last = a;
      samples++;
    }
  }
  assert.equal((await host.stop()).stdout.length, Number(ticks));
  context.diagnostic(`${ticks} ticks, ${samples} samples, ${JSON.stringify({ early, late })}`);
  assert.ok(Number(ticks) > 50 && samples > 50);
  assert.ok(late.descriptors <= early.descriptors + 1); // the spawned task's file may be open
  if (!sanitizers) assert.ok(late.kilobytes < early.kilobytes + 512); // they hold on to freed memory
});
