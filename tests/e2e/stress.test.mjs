// A Lua host under churn, bad consumers and scarce descriptors. server_stress_test.c and
// perflib_guest_test.c do the like to a native provider.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { describe } from 'node:test';

import { PATIENCE, needs, perflua, sanitizers, test, until } from './harness.mjs';
import { PRELUDE, appManifest, evaluate, hostApp, lines, stat } from './support/app.mjs';
import { usage } from './support/usage.mjs';
import { OUTCOME, Peer, request } from './support/wire.mjs';

const WAVE = 10_000;
const WAVES = sanitizers ? 10 : 100; // sanitizers hold on to freed memory, so they only seek faults

// churn(n) creates n waves of new names, some with text or a bound table, and lets each expire.
const CHURN = `set:configure{ ttl = 0.01 }
  x:bind{ A = 0 }
  made = 0
  local function only_x_is_left()
    for name in set:instances() do if name ~= "x" then return false end end
    return true
  end
  function churn(waves)
    for _ = 1, waves do
      local bound = {}
      for i = 1, ${WAVE} do
        made = made + 1
        local visitor = set:instance("visitor " .. made)
        visitor:increment "B"
        if i % 16 == 0 then visitor:set("Note", visitor:name()) end
        if i % 16 == 1 then bound[visitor] = visitor:bind{ A = 1, Note = visitor:name() } end
      end
      perf.sleep(0.001)
      for visitor in pairs(bound) do visitor:bind(nil) end
      repeat perf.sleep(0.005) until only_x_is_left()
    end
    return made
  end`;

// Each reply is 2.5 MB, so the deaf consumers together would hold over 300 MB.
const CROWDED = `for i = 1, 2500 do set:instance(i .. ("x"):rep(990)) end
  adds = 0
  perf.on("add_counter", function() adds = adds + 1 end)
  perf.on("remove_counter", function() adds = adds - 1 end)
  perf.on("collect_start", function(request) if request.pid == ${process.pid} then x:increment "A" end end)`;

/** A counter that does not exist keeps consumers from sharing a reply. */
const everything = (key, n) => ({
  watches: [{ key, counter: 1, pattern: `*${n}` }],
  filters: [{ key, counters: [1, 2, 1000 + n] }],
});

const MISDEEDS = [
  (peer, fields) => peer.socket.write(request(fields), () => peer.socket.destroy()),
  (peer, fields) => peer.socket.write(request(fields).fill(0xa5, 12)),
  (peer, fields) => peer.socket.write(request(fields).subarray(0, 20)),
  ...Array(5).fill((peer, fields) => peer.sendAndIgnore(fields)),
];

describe('a Lua host', { concurrency: 3 }, () => {
  test('closes a connection that stalls for 10 s, and no idle one', async (box) => {
    await hostApp(box, CROWDED);
    const [idle, mute, deaf] = await Promise.all([1, 2, 3].map(() => Peer.open(box)));
    const fields = everything(idle.keyOf('App'), 0);
    await idle.ask(fields);
    deaf.sendAndIgnore(everything(idle.keyOf('App'), 1));
    await until(async () => (await evaluate(box, 'adds')) === '2');
    const began = performance.now();
    mute.socket.write(request(fields).subarray(0, 20));
    await until(() => mute.closed);
    assert.ok(performance.now() - began > 9_900);
    await until(async () => (await evaluate(box, 'adds')) === '1');
    assert.equal(await deaf.drain(), false);
    assert.equal((await idle.ask(fields)).rows, 2501);
  });

  test(`churns ${WAVE * WAVES} instances in flat memory, while it is read`, async (box, context) => {
    const host = await hostApp(box, CHURN);
    const reader = await Peer.open(box);
    const fields = { filters: [{ key: reader.keyOf('App'), counters: [1, 3] }] };
    let largest = 0;
    const kilobytes = [];
    for (let fifth = 1; fifth <= 5; fifth++) {
      const churning = box.start(['eval', `churn(${WAVES / 5})`]);
      const read = async () => (largest = Math.max(largest, (await reader.ask(fields)).rows));
      await until(async () => (await read()) && churning.result, 'the waves', 4 * PATIENCE);
      assert.equal(churning.stdout, `${(WAVE * WAVES * fifth) / 5}\n`, churning.stderr);
      kilobytes.push(usage(host).kilobytes);
    }
    context.diagnostic(`${kilobytes} KiB after each fifth`);
    assert.equal(largest, WAVE + 1);
    assert.equal(await box.raw(stat('Errors')), '0');
    if (!sanitizers) assert.ok(kilobytes[4] - kilobytes[0] < 3000, `${kilobytes}`); // 4 bytes each
  });

  test('answers 4 good consumers among 196 bad ones, in capped memory', async (box, context) => {
    const host = await hostApp(box, CROWDED);
    const peers = [];
    while (peers.length < 200) peers.push(await Peer.open(box));
    const good = peers.splice(0, 4);
    const key = good[0].keyOf('App');
    const atRest = usage(host);
    let [slowest, peak, last] = [0, 0, 0];
    for (const [i, peer] of peers.entries()) {
      MISDEEDS[i % MISDEEDS.length](peer, everything(key, i));
      const patterns = i % 32 ? ['x'] : [];
      const asked = performance.now();
      const reply = await good[i % 4].ask({ filters: [{ key, counters: [1], patterns }] });
      slowest = Math.max(slowest, performance.now() - asked);
      peak = Math.max(peak, usage(host).kilobytes - atRest.kilobytes);
      assert.equal(reply.rows, patterns.length || 2501);
      assert.ok(reply.first > last, 'the value is from a new collection');
      last = reply.first;
    }
    context.diagnostic(`slowest answer ${Math.ceil(slowest)} ms; memory grew by ${peak >> 10} MiB`);
    if (!sanitizers) assert.ok(peak >> 10 > 16 && peak >> 10 < 150, `${peak} KiB`);
    for (const peer of [...good, ...peers]) peer.socket.destroy();
    await until(async () => (await evaluate(box, 'adds')) === '0');
    await until(() => usage(host).descriptors === atRest.descriptors - 200);
  });

  test('refuses adds beyond 64 MiB, and takes them again when there is room', async (box) => {
    await hostApp(box, '');
    const first = await Peer.open(box);
    const key = first.keyOf('App');
    const pattern = 'x'.repeat(4000);
    const watches = Array.from({ length: 900 }, (_, n) => ({ key, counter: 1, pattern: pattern + n }));
    await first.ask({ watches });
    let [accepted, refusal, latecomer] = [1];
    for (; ; accepted++) {
      assert.ok(accepted * request({ watches }).length < 64 << 20, 'the adds were never refused');
      latecomer = await Peer.open(box);
      refusal = await latecomer.ask({ watches });
      if (refusal.outcome !== OUTCOME.ok) break;
    }
    assert.ok(accepted >= 12, `only ${accepted} were accepted`);
    assert.equal(refusal.outcome, OUTCOME.failed);
    assert.match(refusal.done, /too many of the provider's counters are being watched/);
    assert.equal((await first.ask({ watches, filters: [{ key, counters: [1] }] })).rows, 1);
    const modest = await Peer.open(box);
    const fits = async (peer, some) => (await peer.ask({ watches: some })).outcome === OUTCOME.ok;
    await until(() => fits(modest, watches.slice(0, 10)), 'the refused request to give back its room');
    assert.ok(!(await fits(latecomer, watches)));
    first.socket.destroy();
    await until(() => fits(latecomer, watches));
  });

  test('outlasts running out of descriptors', needs('prlimit'), async (box) => {
    const script = `perf.tail("app.log", function() x:increment "A" end)
      io.stdout:setvbuf "line"
      function hoard()
        local files = {}
        repeat local file = io.open "/dev/null" files[#files + 1] = file until not file
        print("exec:", select(3, perf.exec{ "true" }))
        print("read:", select(3, perf.read_file "app.lua"))
        repeat perf.sleep(0.01) until os.remove "release"
        for _, file in ipairs(files) do file:close() end
      end`;
    box.write({ 'app.man': appManifest, 'app.lua': PRELUDE + script });
    const command = ['--nofile=64', perflua, 'run', 'app.man', 'app.lua'];
    const host = box.start(command, { program: 'prlimit' });
    await host.waitFor(/is running/);
    const early = await Peer.open(box);
    const hoarding = box.start(['eval', 'hoard()']);
    await host.waitFor(/read:/);
    assert.deepEqual(lines(host.stdout), ['exec:\tEMFILE', 'read:\tEMFILE']);

    box.write({ 'app.log': 'one\ntwo\n', 'app.lua': `${PRELUDE}${script} x:set("B", 7)` });
    const waiting = net.connect(box.path(box.runtimeDir, fs.readdirSync(box.runtimeDir)[0])).resume();
    box.defer(() => waiting.destroy());
    await host.waitFor(/reload failed[^]*Too many open files/i);
    assert.equal((await early.ask({ filters: [{ key: early.keyOf('App'), counters: [1] }] })).rows, 1);

    box.write('release', '');
    await hoarding.exit();
    await until(() => waiting.bytesRead, 'a greeting');
    await box.untilRaw('\\App(x)\\A', 2);
    await box.untilRaw('\\App(x)\\B', 7);
  });

  test('is seen to be dead, though a process that it forked lives on', async (box) => {
    const host = await hostApp(box, 'print(io.popen("sleep 60 >&- 2>&- & echo $!"):read "a") io.flush()');
    const [orphan] = await host.waitFor(/^\d+$/m);
    box.defer(() => process.kill(Number(orphan)));
    const reader = await Peer.open(box);
    await host.stop('SIGKILL');
    await until(() => reader.closed);
    assert.doesNotMatch((await box.run(['query', '\\App\\A'])).stderr, /did not answer/);
    assert.deepEqual(fs.readdirSync(box.runtimeDir), []);
  });
});
