import assert from 'node:assert/strict';

import { test } from './harness.mjs';
import { probe, runScript, under } from './support/profiling.mjs';

const MASKS = {
  loads: 0x4,
  errors: 0x40,
  gc: 0x80,
  calls: 0x1000,
  allocations: 0x800100,
  samples: 0x10000000,
};
const PRELUDE = 'local perf = require "perf"; ';

async function probed(box, mask) {
  const env = { PERFLUA_PROFILER_PATH: await probe(box), PROBE_MASK: mask.toString(16) };
  return under('Test.Probe', { ...env, LUA_CPATH: box.path('?.so') });
}

async function eventsOf(box, mask, script, flags) {
  const { stdout } = await runScript(box, PRELUDE + script, await probed(box, mask), flags);
  return stdout.trim().split('\n');
}

/** Checks that enters and leaves nest, and returns them as "f( g( )tail )returned". */
function nesting(events) {
  const stack = [];
  const words = events.flatMap((line) => {
    const [, verb, reason, name] = line.match(/^(enter|leave) (\w+) (.*)/) ?? [];
    if (verb === 'enter') stack.push(name);
    if (verb === 'leave') assert.equal(stack.pop(), name, line);
    if (!verb) return [];
    return verb === 'leave' ? `)${reason}` : `${reason === 'resumed' ? '~' : ''}${name}(`;
  });
  assert.deepEqual(stack, []);
  return words.join(' ').replaceAll(')returned', ')');
}

test('each flag selects its own events and no others', async (box) => {
  const script = `local text = ("x"):rep(12345)
    collectgarbage()
    for _ = 1, 1e7 do end
    perf.after(0, function() print(debug.gethook() and "hooked" or "unhooked") error "oops" end)
    perf.after(0, function() print "done" end)`;
  for (const [mask, verbs, example] of [
    [0, [], /^unhooked$/],
    [MASKS.loads, ['loaded', 'loading', 'unloaded'], /^loading app app\.lua$/],
    [MASKS.errors, ['error'], /^error app app\.lua:4: oops$/],
    [MASKS.gc, ['collected'], /^collected app \d{5,}$/],
    [MASKS.calls, ['enter', 'leave'], /^hooked$/],
    [0x800000, [], /^unhooked$/],
    [MASKS.allocations, ['allocated'], /^allocated app string 123\d\d$/],
    [MASKS.samples, ['sample'], /^sample app main chunk \d+$/],
  ]) {
    const events = await eventsOf(box, mask, script);
    const seen = new Set(events.map((line) => line.split(' ')[0]));
    for (const usual of ['initialize', 'shutdown', 'done', 'hooked', 'unhooked'])
      seen.delete(usual);
    assert.deepEqual([...seen].sort(), verbs, mask.toString(16));
    assert.ok(
      events.some((line) => example.test(line)),
      String(example),
    );
  }
});

test('each cycle of the collector is reported', async (box) => {
  const script =
    'collectgarbage "stop" print "from" for _ = 1, 5 do collectgarbage() end print "done"';
  const events = await eventsOf(box, MASKS.gc, script);
  assert.equal(
    events.slice(events.indexOf('from')).filter((line) => /^collected/.test(line)).length,
    5,
  );
});

test('an immutable flag cannot change later, and a failure leaves the mask', async (box) => {
  const script = (masks) =>
    `for _, mask in ipairs{${masks}} do require "probe".set_mask(mask) end print "done"`;
  const answers = async (first, masks) =>
    (await eventsOf(box, first, script(masks))).filter((line) => /^mask/.test(line));
  assert.deepEqual(await answers(0x40, [0x800044, 0x140, 0x1, 0x84]), [
    'mask 80004005 40',
    'mask 80070057 40',
    'mask 80070057 40',
    'mask 0 84',
  ]);
  assert.deepEqual(await answers(0x800000, [0x40, 0x800100]), [
    'mask 80004005 800000',
    'mask 0 800100',
  ]);
});

test('enters and leaves can be turned on and off in mid-flight', async (box) => {
  const events = await eventsOf(
    box,
    0,
    `local set_mask = require "probe".set_mask
     local function seen() end
     local function unseen() end
     local function handler()
       set_mask(0x1000) perf.sleep(0) seen() set_mask(0) unseen() perf.sleep(0) unseen() print "done"
     end
     perf.spawn(handler)`,
  );
  assert.equal(nesting(events), '~handler( ~perf.sleep( ) seen( ) probe.set_mask( ) )suspended');
});

test('enters and leaves balance through tail calls, errors and coroutines', async (box) => {
  const events = await eventsOf(
    box,
    MASKS.calls,
    `local function leaf() end
     local function tail() return leaf() end
     local function raise() error "x" end
     local function close() end
     local function closing() local _ <close> = setmetatable({}, { __close = close }) raise() end
     local function yields() coroutine.yield() end
     local function body() yields() yields() end
     local function dies() raise() end
     local function waits() perf.sleep(0) raise() end
     local function last() perf.sleep(0.01) print "done" perf.sleep(100) end
     tail()
     pcall(closing)
     local abandoned = coroutine.wrap(body)
     abandoned() abandoned()
     coroutine.resume(coroutine.create(dies))
     perf.spawn(waits) perf.spawn(last)`,
  );
  const trace = nesting(events);
  for (const part of [
    'tail( )tail leaf( )',
    'pcall( closing( setmetatable( ) raise( error( )unwound )unwound )unwound close( ) )',
    'coroutine.wrap( body( yields( coroutine.yield( )suspended )suspended )suspended )',
    'coroutine.wrap( ~body( ~yields( ~coroutine.yield( ) ) yields( coroutine.yield( )suspended',
    'coroutine.resume( dies( raise( error( )unwound )unwound )unwound )',
    'waits( perf.sleep( )suspended )suspended',
    '~waits( ~perf.sleep( ) raise( error( )unwound )unwound )unwound',
  ]) {
    assert.ok(trace.includes(part), `${part}\nis not in\n${trace}`);
  }
});

test('they balance through the limits, finalizers and deep stacks, with every event on', async (box) => {
  const everything = Object.values(MASKS).reduce((all, mask) => all | mask);
  const events = await eventsOf(
    box,
    everything,
    `local function spin() while true do end end
     local function stubborn() while true do pcall(coroutine.wrap(spin)) end end
     local function hoard() local text = "x" while true do text = text .. text end end
     local function deep(n) if n > 0 then deep(n - 1) else coroutine.yield() end end
     local function finalize() end
     perf.spawn(stubborn) perf.spawn(hoard)
     perf.spawn(function()
       local dive = coroutine.wrap(deep)
       dive(300) dive()
       setmetatable({}, { __gc = finalize }) collectgarbage()
       print "done"
     end)`,
    ['--time-limit', '0.5', '--memory-limit', '1M'],
  );
  const trace = nesting(events);
  assert.match(trace, /stubborn\( .*spin\( \)unwound/);
  assert.match(trace, /finalize\( \)/);
  assert.ok(
    events.some((line) =>
      /^error app app\.lua:1: time limit|^error app app\.lua:2: time limit/.test(line),
    ),
  );
  assert.ok(events.some((line) => /^error app .*memory limit/.test(line)));
  assert.ok(events.some((line) => /^sample app spin/.test(line)));
});

test('a profiler follows reloads, also those that fail', async (box) => {
  const script = (name) => `local function ${name}() end\n${name}()`;
  const options = await probed(box, MASKS.loads | MASKS.calls);
  const host = await box.host({ 'app.lua': script('first') }, ['--no-watch'], options);
  box.write('app.lua', script('second'));
  await box.ok(['reload']);
  box.write('app.lua', 'error "broken"');
  assert.equal((await box.run(['reload'])).status, 1);
  const events = (await host.stop()).stdout.trim().split('\n');
  assert.equal(
    nesting(events),
    'main chunk( first( ) ) main chunk( second( ) ) main chunk( error( )unwound )unwound',
  );
  assert.equal(
    events
      .filter((line) => /load/.test(line))
      .join(', ')
      .replace(/ app(\.lua)?/g, ''),
    'loading, loaded well, loading, loaded well, unloaded, loading, loaded badly, unloaded, unloaded',
  );
});

test('Perflua.Calls publishes calls and time for each function', async (box) => {
  const script = `${PRELUDE}
    local function leaf() local stop = perf.now() + 0.002 repeat until perf.now() >= stop end
    local function recurse(n) if n > 0 then recurse(n - 1) else leaf() end end
    local function handler() for _ = 1, 10 do recurse(4) perf.sleep(0) end print "done" end
    perf.spawn(handler)`;
  const flags = ['--no-watch'];
  const host = await box.host({ 'app.lua': script }, flags, under('Perflua.Calls'));
  await host.waitFor(/^done$/m);
  const rows = await box.query('\\Perflua Function(*)\\*');
  const raw = (name, counter) =>
    Number(rows.find((row) => row.instance.startsWith(`${name} `) && row.counter === counter).raw);
  assert.deepEqual(
    ['leaf', 'recurse', 'handler'].map((name) => raw(name, 'Calls/sec')),
    [10, 50, 1],
  );
  assert.ok(raw('leaf', '% Time') >= 200_000);
  assert.equal(raw('leaf', '% Time'), raw('leaf', '% Self Time') + raw('perf.now', '% Time'));
  assert.equal(raw('recurse', '% Time'), raw('recurse', '% Self Time') + raw('leaf', '% Time'));

  await box.ok(['reload']);
  await host.waitFor(/^done$/m, { count: 2 });
  assert.equal(await box.raw('\\Perflua Function(leaf (app.lua:2))\\Calls/sec'), '20');
  assert.match((await box.ok(['typeperf', '-q', 'Perflua Function'])).stdout, /Avg\. sec\/Call/);
});
