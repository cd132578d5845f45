// Reloading: what starts it, and what consumers see of it.
// labels: threads
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { manifest, sleep, test, until } from './harness.mjs';
import { PRELUDE, appManifest, appSets, evaluate, hostApp, lines, stat } from './support/app.mjs';

const A = '\\App(x)\\A';
const setsA = (value) => `${PRELUDE}x:set("A", ${value})`;
const status = async (box) => JSON.parse((await box.ok(['status', '--json'])).stdout);

function replaceLink(box, name, target) {
  fs.symlinkSync(target, box.path('new-link'));
  fs.renameSync(box.path('new-link'), box.path(name));
}

test('every way of saving is one reload, each time', async (box) => {
  await hostApp(box, '');
  const file = box.path('app.lua');
  const ways = {
    overwrite: (text) => box.write('app.lua', text),
    'rename over': (text) => fs.renameSync(box.write('app.tmp', text), file),
    'delete, then create': async (text) => {
      fs.rmSync(file);
      await sleep(250);
      box.write('app.lua', text);
    },
    'write slowly': async (text) => {
      const descriptor = fs.openSync(file, 'w');
      fs.writeSync(descriptor, PRELUDE);
      await sleep(350);
      fs.writeSync(descriptor, text.slice(PRELUDE.length));
      fs.closeSync(descriptor);
    },
    'through a hard link': (text) => {
      fs.mkdirSync(box.path('elsewhere'), { recursive: true });
      fs.linkSync(file, box.path('elsewhere/link'));
      box.write('elsewhere/link', text);
      fs.rmSync(box.path('elsewhere/link'));
    },
  };
  let saves = 0;
  for (const [way, save] of [...Object.entries(ways), ...Object.entries(ways)]) {
    await save(setsA(++saves));
    await box.untilRaw(A, saves);
    assert.equal(await box.raw(stat('Reloads')), String(saves), way);
  }
  assert.equal(await box.raw(stat('Reload Failures')), '0');
});

test('a swapped link anywhere in the path is noticed', async (box) => {
  const release = (n) => box.write({ [`v${n}/app.lua`]: setsA(n), [`v${n}/app.man`]: appManifest });
  release(1);
  fs.mkdirSync(box.path('map'));
  fs.symlinkSync('../v1', box.path('map/..data'));
  for (const name of ['app.lua', 'app.man']) fs.symlinkSync(`..data/${name}`, box.path('map', name));
  fs.symlinkSync(box.path('map'), box.path('current'));
  await box.host([box.path('current')]);
  for (const [n, link] of [[2, 'map/..data'], [3, 'map/..data'], [4, 'current'], [5, 'current']]) {
    release(n);
    replaceLink(box, link, box.path(`v${n}`));
    fs.rmSync(box.path(`v${n - 1}`), { recursive: true });
    await box.untilRaw(A, n);
  }
  assert.equal(await box.raw(stat('Reloads')), '4');
});

test('a change that raises no event is noticed too', async (box) => {
  box.write({ 'a/b/c/app.lua': setsA(1), 'next/b/c/app.lua': setsA(2), 'app.man': appManifest });
  await box.host(['app.man', 'a/b/c/app.lua']);
  await box.untilRaw(A, 1);
  fs.renameSync(box.path('a'), box.path('old')); // two levels above any watch
  fs.renameSync(box.path('next'), box.path('a'));
  await box.untilRaw(A, 2);
});

test('modules reload, including one that was missing and one required late', async (box) => {
  await hostApp(box, 'x:set("A", require "lib.one")', [], { 'lib/one.lua': 'return 1' });
  box.write('lib/one.lua', 'return 2');
  await box.untilRaw(A, 2);
  box.write('lib/one.lua', 'return (require "more.two")');
  await box.untilRaw(stat('Reload OK'), 0);
  box.write('more/two.lua', 'return 3');
  await box.untilRaw(A, 3);
  box.write('lib/late.lua', 'return 4');
  box.write('app.lua', `${PRELUDE}perf.spawn(function() x:set("A", require "lib.late") end)`);
  await box.untilRaw(A, 4);
  box.write('lib/late.lua', 'return 5');
  await box.untilRaw(A, 5);
});

test('a module that only a handler requires must still compile', async (box) => {
  const script = 'perf.on("collect_start", function() x:set("A", require "lib.late") end)';
  await hostApp(box, script, ['--no-watch'], { 'lib/late.lua': 'return 1' });
  assert.equal(await box.raw(A), '1');
  const refused = async (text, message) => {
    box.write('lib/late.lua', text);
    const { status: exit, stderr } = await box.run(['reload']);
    assert.equal(exit, 1);
    assert.match(stderr, message);
  };
  await refused('\nreturn return', /^lib\/late\.lua:2: /);
  await refused('', /^lib\/late\.lua: the file is empty/);
  assert.equal(await box.raw(A), '1');

  box.write('lib/late.lua', 'return 2');
  await box.ok(['reload']);
  await refused('return return', /^lib\/late\.lua:1: /); // though this version has yet to require it
  box.write('app.lua', setsA(3)); // which needs it no more
  await box.ok(['reload']);
  await box.ok(['reload']);
  assert.equal(await box.raw(A), '3');
});

test('scripts join and leave a hosted folder', async (box) => {
  box.write({ 'etc/app.man': appManifest, 'etc/app.lua': setsA(1) });
  const host = await box.host(['etc']);
  box.write('etc/more.lua', `${PRELUDE}x:set("B", 2) perf.on("unload", function() print "bye" end)`);
  await box.untilRaw(stat('Reloads', 'more'), 1);
  fs.rmSync(box.path('etc/more.lua'));
  await host.waitFor(/bye/);
  const rows = await box.query([stat('Reloads', '*'), '\\App(x)\\B']);
  assert.deepEqual(rows.map((row) => `${row.instance} ${row.raw}`), ['app 2', 'x 2']);
});

test('no change is no reload, but asking always is one', async (box) => {
  const host = await hostApp(box, 'x:increment "A"');
  box.write({ 'app.lua': box.read('app.lua'), 'app.man': appManifest });
  await sleep(400); // for nothing to happen
  assert.equal(await box.raw(A), '1');
  host.kill('SIGHUP');
  await box.untilRaw(A, 2);
  await box.ok(['reload']);
  assert.deepEqual([await box.raw(A), await box.raw(stat('Reloads'))], ['3', '2']);
});

test('an empty or missing file never replaces working code', async (box) => {
  await hostApp(box, 'perf.on("collect_start", function() x:increment "A" end)');
  const working = box.read('app.lua');
  for (const blank of ['\n', '\ufeff', '\ufeff\r\n']) {
    box.write('app.lua', blank);
    assert.match((await box.run(['reload'])).stderr, /^app\.lua: the file is empty/);
  }
  fs.rmSync(box.path('app.lua'));
  assert.match((await box.run(['reload'])).stderr, /^app\.lua: No such file/);
  assert.ok(Number(await box.raw(A)) < Number(await box.raw(A)));
  assert.equal(await box.raw(stat('Reload OK')), '0');
  box.write('app.lua', working);
  await box.untilRaw(stat('Reload OK'), 1);
});

test('after a failed reload, saving a file that it never got to is noticed', async (box) => {
  await hostApp(box, 'assert(not io.open "obstacle")', [], { 'last.lua': 'name = "last"' });
  box.write('obstacle', '');
  assert.equal((await box.run(['reload'])).status, 1);
  fs.rmSync(box.path('obstacle'));
  box.write('last.lua', setsA(7));
  await box.untilRaw(A, 7);
});

test('a failed reload leaves no trace, in any script', async (box) => {
  await hostApp(box, 'x:update{A = 1, Note = "old"} set:instance "kept"', ['--no-watch'], {
    'last.lua': '',
  });
  const before = await box.query('\\App\\*');
  const watcher = box.start(['typeperf', '-si', '0.005', A]);
  await watcher.waitFor(/"1\.0+"/);
  box.write({
    'app.lua': `${PRELUDE}x:update{A = 666, Note = "new"} set:instance("kept"):delete()
      set:instance "new" set:configure{ttl = 0.01} perf.state.spoiled = true
      perf.every(0.001, function() x:set("A", 666) end)
      perf.on("collect_start", function() x:set("A", 666) end)
      perf.on("unload", function() x:set("A", 666) end)
      keep = setmetatable({}, {__gc = function() x:set("A", 666) end})`,
    'last.lua': 'local function fail()\nerror "late" end\nwhile os.clock() % 0.1 > 0.001 do end fail()',
  });
  const { status: exit, stderr } = await box.run(['reload']);
  assert.equal(exit, 1);
  assert.match(stderr, /^last\.lua:2: late\nstack traceback:[^]*last\.lua:3: in main chunk/);
  assert.deepEqual(await box.query('\\App\\*'), before);
  assert.equal(await evaluate(box, 'perf.state', '--script', 'app'), '{}');
  assert.doesNotMatch((await watcher.stop('SIGINT')).stdout, /"666\./);
  const stats = await box.query(['Errors', 'Reloads', 'Reload Failures', 'Reload OK'].map((name) => stat(name)));
  assert.deepEqual(stats.map((row) => row.raw), ['0', '0', '1', '0']);
});

test('live adds are replayed, and hooks do not multiply', async (box) => {
  const host = await hostApp(
    box,
    `local watchers = 0
    set:on("add_counter", function(r) watchers = watchers + 1 print(r.counter, r.instance, r.pid) end)
    set:on("remove_counter", function() watchers = watchers - 1 end)`,
  );
  const watcher = box.start(['typeperf', '-si', '0.05', A]);
  await host.waitFor(/A\tx/);
  for (let i = 0; i < 3; i++) await box.ok(['reload']);
  assert.equal(await evaluate(box, 'watchers'), '1');
  assert.deepEqual(lines(host.stdout), Array(4).fill(`A\tx\t${watcher.pid}`));
  await watcher.stop();
  await until(async () => (await evaluate(box, 'watchers')) === '0');
});

test('a reload during a collection ends it, and the new version answers', async (box) => {
  const script = (body) => `set:on("collect_start", function() print "start" ${body} end)
    set:on("collect_end", function() print "end" end)`;
  const host = await hostApp(box, script('perf.sleep(60)'), ['--no-watch']);
  box.write('app.lua', PRELUDE + script('x:set("A", 2)'));
  box.start(['typeperf', '-si', '0.05', A]);
  await host.waitFor(/start/);
  host.kill('SIGHUP');
  await host.waitFor(/^start\nend\nstart\nend\n/);
  assert.equal(await box.raw(A), '2');
});

test('a running typeperf carries on through manifest changes', async (box) => {
  const rate = { id: 1, name: 'Hits/sec', type: 'counter_bulk_count' };
  const sets = (counters, ...more) => manifest([{ name: 'App', instances: 'multiple', counters }, ...more]);
  await box.host({
    'app.man': sets([rate, { id: 2, name: 'Kept' }, { id: 3, name: 'Dropped' }]),
    'app.lua': `${PRELUDE}if x:get(2) == 0 then x:update{1e9, 7, 8} end`,
  });
  const watcher = box.start(['typeperf', '-si', '0.02', '\\App(x)\\*']);
  await watcher.waitFor(/"0\.0+","7\.0+","8\.0+"/);
  box.write('app.man', sets([{ id: 4, name: 'New' }, { id: 2, name: 'Renamed' }, rate], appSets[1]));
  await watcher.waitFor(/"0\.0+","7\.0+"," "/, { count: 3 });
  const rows = await box.query(['\\App\\*', '\\Other\\*']);
  assert.deepEqual(
    rows.map((row) => `${row.counter}=${row.raw}`),
    ['New=0', 'Renamed=7', 'Hits/sec=1000000000'],
  );
  box.write('app.man', box.read('app.man').replace('"multiple"', '"multipleAggregate"'));
  await box.ok(['reload']);
  await watcher.waitFor(/\n/, { count: lines(watcher.stdout).length + 5 });
  for (const line of lines((await watcher.stop('SIGINT')).stdout).slice(2)) {
    assert.match(line, /^"[^"]+","0\.0+","7\.0+",/);
  }
  box.write('app.man', '<broken');
  assert.match((await box.run(['reload'])).stderr, /^app\.man:1: /);
  assert.equal(await box.raw('\\App(x)\\Renamed'), '7');
});

test('what perf.state cannot keep is named', async (box) => {
  const host = await hostApp(box, 'perf.state.sites = {{handle = x, n = 1}}');
  await box.ok(['reload']);
  await host.waitFor(/warn: app: perf\.state\.sites\[1\]\.handle is a userdata/);
});

test('status tells what is running, and what went wrong', async (box) => {
  assert.deepEqual(await status(box), []);
  const host = await hostApp(box, 'perf.spawn(function() error "oops" end)', ['--no-watch']);
  await host.waitFor(/oops/);
  const [before] = await status(box);
  assert.deepEqual(
    [before.name, before.pid, before.kind, before.in_sync, before.reload_ok],
    ['app', host.pid, 'lua', true, true],
  );
  assert.deepEqual(before.sets.map((set) => [set.name, set.instances]), [['App', 1], ['Other', 0]]);
  assert.match(before.scripts[0].last_error, /^app\.lua:2: oops/);
  assert.ok(before.uptime_seconds > 0 && before.scripts[0].memory_bytes > 0);

  box.write('app.lua', 'broken(');
  assert.equal((await status(box))[0].in_sync, false);
  await box.run(['reload']);
  const { stdout } = await box.ok(['status']);
  assert.match(stdout, new RegExp(`^app +${host.pid} +lua +running .* differ`, 'm'));
  assert.match(stdout, /reload failed: app\.lua:1: [^]*script +app .* 1 error[^]*App +1 instance\n/);
});

test('eval runs inside the script that is picked', async (box) => {
  const fails = async (args, message) => {
    const result = await box.run(args);
    assert.match(result.stderr, message);
    assert.equal(result.status, 1);
  };
  await fails(['eval', '1'], /no Lua host is running/);
  const script = `local count, steps = 5, {}
    function steps.publish() x:set("A", count) end
    perf.every(99, function() steps.publish() end)`;
  await hostApp(box, script, [], { 'second.lua': 'name = "second"' });
  await fails(['eval', '1'], /pick one with --script: app, second/);
  await fails(['eval', '--script', 'third', '1'], /no script "third"/);
  assert.equal(await evaluate(box, 'name', '--script', 'second'), 'second');
  const inApp = (code) => evaluate(box, code, '--script', 'app');
  assert.equal(await inApp('count = count + 1 perf.sleep(0.01) print "hi" return {n = count}, x'), 'hi\n{ n = 6 }\tinstance \\App(x)');
  await fails(['eval', '--script', 'app', 'error "mine"'], /^eval:1: mine/);
  await fails(['eval', '--script', 'app', 'error(("é"):rep(5000))'], /éé\.\.\.\nstack traceback/);
  const flood = await inApp('for _ = 1, 3000 do print(("x"):rep(999)) print() end');
  assert.match(flood.slice(-40), /[x>]\n<the output stops at 1 MiB>$/);
  assert.equal(await box.raw(stat('Errors')), '0');

  const other = await box.host(['app.man', 'second.lua'], ['--name', 'other']);
  await fails(['reload'], /several hosts[^]*app \(pid \d+\)[^]*other \(pid \d+\)/);
  await fails(['reload', '--host', 'third'], /no host is called 'third'/);
  assert.equal(await evaluate(box, 'name', '--host', other.pid), 'second');
  const waiting = box.start(['eval', '--host', 'other', 'perf.log.info "waiting" perf.sleep(99)']);
  await other.waitFor(/waiting/);
  await box.ok(['reload', '--host', 'other']);
  assert.match((await waiting.exit()).stderr, /cancelled/);
});
