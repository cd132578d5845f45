import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { manifest, needsSharedManifests, root, sharedManifests, test } from './harness.mjs';

const app = (...counters) => manifest([{ name: 'App', counters }]);

async function report(box, ...args) {
  const { status, stdout } = await box.run(['check', '--json', ...args]);
  return { status, ...JSON.parse(stdout) };
}

test("other projects' manifests load with the expected counts", needsSharedManifests, async (box) => {
  const table = fs.readFileSync(path.join(sharedManifests, 'expected.tsv'), 'utf8');
  const rows = table.trim().split('\n').slice(1);
  assert.ok(rows.length >= 14);
  for (const [file, ...counts] of rows.map((row) => row.split('\t'))) {
    const { status, providers } = await report(box, path.join(sharedManifests, file));
    const sets = providers.flatMap((provider) => provider.counter_sets);
    const got = [providers.length, sets.length, sets.flatMap((set) => set.counters).length];
    assert.deepEqual([status, ...got], [0, ...counts.map(Number)], file);
  }
});

test('each of them can be hosted from Lua', needsSharedManifests, async (box) => {
  for (const name of fs.readdirSync(sharedManifests).filter((file) => file.endsWith('.man'))) {
    const file = path.join(sharedManifests, name);
    const [set] = (await report(box, file)).providers[0].counter_sets;
    const counter = set.counters.find((each) => each.name && !each.type.endsWith('_base'));
    const instance = set.instances.startsWith('multiple') ? '"one"' : '';
    const script = `require("perf").counterset("${set.guid}"):instance(${instance}):set(${counter.id}, 42)`;
    const host = await box.host([file, box.write('app.lua', script)]);
    assert.equal(await box.raw(`\\${set.name}${instance && '(one)'}\\${counter.name}`), '42', name);
    await host.stop();
  }
});

test("the manual's manifest has no problem", async (box) => {
  const manual = fs.readFileSync(path.join(root, 'docs/manifests.md'), 'utf8');
  box.write('shop.man', manual.match(/```xml\n(.*?)```/s)[1]);
  assert.equal((await box.ok(['check', '--strict', 'shop.man'])).stdout, 'OK: 3 counters in 1 set.\n');
});

test('--json lists hidden counters too', async (box) => {
  const guid = '{01234567-89ab-cdef-0123-456789abcdef}';
  const counters = [{ name: 'Wait "é"', type: 'average_timer', baseID: 2 }, { type: 'average_base' }];
  const sets = [{ name: 'App', guid, instances: 'multiple', counters }];
  box.write('app.man', manifest(sets, { providerGuid: guid.toUpperCase() }));
  const listed = [
    { id: 1, name: 'Wait "é"', type: 'perf_average_timer' },
    { id: 2, name: '', type: 'perf_average_base' },
  ];
  const set = { name: 'App', guid, instances: 'multiple', counters: listed };
  assert.deepEqual(await report(box, 'app.man'), {
    status: 0,
    providers: [{ name: 'Test', guid, counter_sets: [set] }],
    diagnostics: [],
  });
});

test('every problem of every file is reported at once', async (box) => {
  box.write({
    'all/a.man': app({ name: 'A', type: 'nonsense' }, { name: 'B', id: 1 }),
    'all/b.xml': '',
    'all/notes.txt': 'not a manifest',
  });
  const { status, stdout, stderr } = await box.run(['check', 'all', 'absent.man']);
  assert.equal(status, 1);
  assert.equal(stdout, '');
  assert.match(stderr, /^all\/a\.man:6: error: unknown counter type "perf_nonsense"/m);
  assert.match(stderr, /^all\/a\.man:7: error: duplicate counter id "1"/m);
  assert.match(stderr, /^all\/b\.xml:1: error: the file is empty$/m);
  assert.match(stderr, /^absent\.man: error: cannot read it: No such file/m);
  assert.match(stderr, /^Failed: 4 errors/m);
});

test('--strict turns warnings into errors', async (box) => {
  box.write('app.man', app({ name: 'A', detailLevel: 'Standard' }));
  assert.equal((await box.ok(['check', 'app.man'])).stdout, 'OK: 1 counter in 1 set, 1 warning.\n');
  const { status, diagnostics } = await report(box, '--strict', 'app.man');
  const message = 'detailLevel "Standard" should be written "standard"';
  assert.equal(status, 1);
  assert.deepEqual(diagnostics, [{ severity: 'error', file: 'app.man', line: 6, message }]);
});

test('colliding Prometheus names draw a warning', async (box) => {
  box.write('app.man', app('Open Files', 'Open-Files'));
  assert.match((await box.ok(['check', 'app.man'])).stderr, /^app\.man:\d: warning: .*app_open_files/);
});

test('a name cannot start a line of the report', async (box) => {
  box.write('app.man', app('A B', 'A+B').replace('"A+B"', '"A&#10;B"'));
  const lines = (await box.ok(['check', 'app.man'])).stderr.trimEnd().split('\n');
  assert.deepEqual(lines.map((line) => line.slice(0, 10)), ['app.man:6:', 'app.man:7:']);
});

test('a string is found through a reference in the wrong case', async (box) => {
  const table = '<resources culture="en"><stringTable><string id="U" value="Users"/></stringTable></resources>';
  box.write('app.man', app('$(String.U)').replace('</instrumentation>', `$&<localization>${table}</localization>`));
  const { providers, diagnostics } = await report(box, 'app.man');
  assert.equal(providers[0].counter_sets[0].counters[0].name, 'Users');
  assert.match(diagnostics[0].message, /should be written "\$\(string\."/);
});

test('nesting has a limit, and the message names it', async (box) => {
  const nested = (depth) => app('Users').replace('</instrumentation>', `$&${'<a>'.repeat(depth)}${'</a>'.repeat(depth)}`);
  box.write({ 'deep.man': nested(255), 'deeper.man': nested(256) });
  await box.ok(['check', 'deep.man']);
  assert.match((await report(box, 'deeper.man')).diagnostics[0].message, /nested more than 256 deep/);
});

test('a copied guid draws a warning, and a file named twice does not', async (box) => {
  const guid = '{01234567-89ab-cdef-0123-456789abcdef}';
  const withSet = (name) => manifest([{ name, guid, counters: ['Users'] }]);
  box.write({ 'all/a.man': withSet('First'), 'b.man': withSet('Second') });
  assert.equal((await box.ok(['check', 'all', './all/a.man'])).stdout, 'OK: 1 counter in 1 set.\n');
  assert.match((await box.ok(['check', 'all', 'b.man'])).stderr, /^b\.man:5: warning: .*same guid .* all\/a\.man:5$/m);
});

test('a precision system timer without a base is hosted, and has no value', async (box) => {
  box.write('app.man', app({ name: 'Busy', type: 'precision_system_timer' }));
  assert.match((await box.ok(['check', 'app.man'])).stderr, /^app\.man:6: warning: .*has no value/);
  await box.host(['app.man', box.write('app.lua', 'require("perf").counterset("App"):instance():set("Busy", 7)')]);
  const [row] = JSON.parse((await box.ok(['query', '--json', '--interval', '0.05', '\\App\\Busy'])).stdout);
  assert.deepEqual([row.raw, row.value], ['7', null]);
});

test('a file over 64 MiB is refused', async (box) => {
  fs.truncateSync(box.write('huge.man', '<'), 64 * 2 ** 20 + 1);
  const { status, diagnostics } = await report(box, 'huge.man');
  assert.equal(status, 1);
  assert.match(diagnostics[0].message, /64 MiB/);
});

test('no other file is read, whatever the DTD asks for', async (box) => {
  const text = app('NAME').replace('"NAME"', '"&name;"');
  box.write({
    'names.dtd': '<!ENTITY name "from another file">',
    'subset.man': `<!DOCTYPE m SYSTEM "names.dtd">${text}`,
    'entity.man': `<!DOCTYPE m [<!ENTITY % names SYSTEM "names.dtd">%names;]>${text}`,
  });
  for (const file of ['subset.man', 'entity.man']) {
    const { status, providers } = await report(box, file);
    assert.deepEqual([status, providers], [1, []], file);
  }
});

test('scripts are loaded without publishing, and print outside the JSON', async (box) => {
  box.write({
    'app/app.man': app({ name: 'Users', uri: undefined }),
    'app/app.lua': `local perf = require "perf"
      print("loading")
      perf.counterset("App"):id(perf.args.counter)`,
    'app/app_test.lua': 'error("tests are not scripts")',
  });
  const good = await report(box, '--set', 'counter=Users', 'app');
  assert.deepEqual([good.status, good.diagnostics.length], [0, 1]);

  const { status, diagnostics } = await report(box, '--set', 'counter=Usres', 'app');
  assert.equal(status, 1);
  assert.deepEqual([diagnostics[1].file, diagnostics[1].line], ['app/app.lua', 3]);
  assert.match(diagnostics[1].message, /Usres.*Users/);
  assert.deepEqual(fs.existsSync(box.runtimeDir) ? fs.readdirSync(box.runtimeDir) : [], []);
});

test('a kernel-mode manifest without structs serves Lua, but not a driver', async (box) => {
  const sets = [{ name: 'App', counters: [{ name: 'Users', id: 64 }] }];
  box.write({
    'app.man': manifest(sets, { providerType: 'kernelMode' }),
    'app.lua': 'require("perf").counterset("App"):instance():set("Users", 7)',
  });
  const checked = await box.ok(['check', 'app.man', 'app.lua']);
  const alone = await box.run(['check', 'app.man']);
  const generated = await box.run(['ctrpp', '-o', 'app.h', 'app.man']);
  for (const cause of ['has no struct', 'has no field', 'id 64 is above 63']) {
    assert.match(checked.stderr, new RegExp(`warning: .*${cause}`));
    for (const { stderr } of [alone, generated]) assert.match(stderr, new RegExp(`error: .*${cause}`));
  }
  assert.deepEqual([alone.status, generated.status], [1, 1]);
  assert.equal(fs.existsSync(box.path('app.h')), false);
});
