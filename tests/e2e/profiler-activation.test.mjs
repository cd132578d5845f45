import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { needsRoot, perflua, root, sanitizers, test } from './harness.mjs';
import { compileLibrary, luaFlags, probe, runScript, under } from './support/profiling.mjs';

const CLSID = '{0a1b2c3d-0000-4000-8000-00000000abcd}';
const SCRIPT = 'print "done"';
const PROFILED = 'initialize perflua app.lua\ndone\nshutdown\n';
const linesAbout = (stderr) => stderr.split('\n').filter((line) => /profil/.test(line));
const outputs = (folder) => fs.readdirSync(folder).filter((name) => name.endsWith('.folded'));

test('only PERFLUA_ENABLE_PROFILING=1 activates, before any script runs', async (box) => {
  const PERFLUA_PROFILER_PATH = path.basename(await probe(box));
  for (const PERFLUA_ENABLE_PROFILING of [undefined, '', '0', '2', 'true', '1']) {
    const options = under(CLSID, { PERFLUA_PROFILER_PATH, PERFLUA_ENABLE_PROFILING });
    const { stdout, stderr } = await runScript(box, SCRIPT, options);
    const on = PERFLUA_ENABLE_PROFILING === '1';
    assert.equal(stdout, on ? PROFILED : 'done\n');
    assert.deepEqual(linesAbout(stderr), on ? [`info: profiler ${CLSID}: loaded`] : []);
  }
});

test('a registered profiler is found by CLSID or ProgID, quoted or not', async (box) => {
  await probe(box);
  await box.ok(['profiler', 'register', 'probe.so']);
  await box.ok(['profiler', 'register', './probe.so']);
  const { stdout: list } = await box.ok(['profiler', 'list']);
  const rows = list
    .trim()
    .split('\n')
    .map((line) => line.split(/  +/));
  assert.deepEqual(
    rows.map((row) => row[0]),
    ['PROGID', 'Perflua.Sampler', 'Perflua.Calls', 'Test.Probe'],
  );
  assert.deepEqual(rows[3], ['Test.Probe', CLSID, box.path('probe.so')]);

  for (const id of [CLSID, CLSID.toUpperCase(), `"${CLSID}"`, 'Test.Probe', '"test.probe"']) {
    assert.equal((await runScript(box, SCRIPT, under(id))).stdout, PROFILED, id);
  }
  const badPath = under('Test.Probe', { PERFLUA_PROFILER_PATH: 'absent.so' });
  assert.equal((await runScript(box, SCRIPT, badPath)).stdout, 'done\n');
  assert.match((await runScript(box, SCRIPT, under(rows[1][1]))).stderr, /Sampler: writing to/);

  await box.ok(['profiler', 'unregister', 'Test.Probe']);
  assert.equal((await runScript(box, SCRIPT, under('Test.Probe'))).stdout, 'done\n');
});

test('the registry explains what it refuses, and a damaged entry hides no other', async (box) => {
  const damaged = '11111111-0000-4000-8000-000000000000';
  box.write(`repository/profilers/${damaged}.json`, '{"version": 1, "clsid"');
  const rival = box.write(
    'repository/profilers/rival.json',
    JSON.stringify({
      version: 1,
      clsid: `{${damaged.replace(/1/g, 2)}}`,
      progid: 'Test.Probe',
      path: '/gone.so',
    }),
  );
  await probe(box);
  const list = await box.ok(['profiler', 'list']);
  assert.match(list.stdout, /\/gone\.so \(missing\)/);
  assert.match(list.stderr, /11111111.*: warning: ignored: it is damaged/);
  for (const [args, status, message] of [
    [['register', 'probe.so'], 1, /Test\.Probe is registered already, as \{2222/],
    [['register', rival], 1, /cannot load .*rival\.json/],
    [['unregister', 'Perflua.Calls'], 1, /is built in/],
    [['unregister', 'No.Such'], 1, /No\.Such is not registered/],
    [['register'], 2, /takes one library/],
    [['enlist'], 2, /not 'enlist'/],
    [[], 2, /register, unregister or list/],
  ]) {
    const result = await box.run(['profiler', ...args]);
    assert.equal(result.status, status, args.join(' '));
    assert.match(result.stderr, message);
  }
  await box.ok(['profiler', 'unregister', `{${damaged}}`]);
  assert.equal((await box.ok(['profiler', 'list'])).stderr, '');
});

test('each failure logs one line, and the host runs on unprofiled', async (box) => {
  await probe(box);
  await probe(box, 'old.so', ['-DPROBE_VERSION=0']);
  await compileLibrary(box, box.write('plain.c', 'int plain;'), 'plain.so');
  box.write('text.so', 'not a library');
  const at = (file, more) => under('Test.Probe', { PERFLUA_PROFILER_PATH: file, ...more });
  for (const [options, line] of [
    [under(undefined), /^error: .*PERFLUA_PROFILER is not set/],
    [under('No.Such'), /^error: profiler No\.Such: it is neither built in nor registered/],
    [under(CLSID), /^error: profiler \{0a1b.*neither built in nor registered/],
    [under('{0a1b'), /^error: profiler \{0a1b: a CLSID is written/],
    [at('absent.so'), /^error: profiler Test\.Probe: cannot load absent\.so: No such file/],
    [at('text.so'), /^error: profiler Test\.Probe: cannot load .*text\.so/],
    [at('plain.so'), /^error: profiler Test\.Probe: plain\.so is no profiler/],
    [at('old.so'), /^error: profiler Test\.Probe: old\.so is built for version 0 .* too old/],
    [at('probe.so', { PERFLUA_PROFILER: 'Other' }), /Other: .* another profiler, Test\.Probe/],
    [
      at('probe.so', { PROBE_MASK: '1004', PROBE_RESULT: '80004005' }),
      /^error: profiler Test\.Probe: Initialize failed with 0x80004005/,
    ],
    [
      at('probe.so', { PROBE_MASK: '1004', PROBE_RESULT: '80131375' }),
      /^info: profiler Test\.Probe: it declined this process/,
    ],
    [
      under('Perflua.Sampler', { PERFLUA_PROFILER_OUTPUT: 'text.so/x' }),
      /^error: profiler Perflua\.Sampler: .*cannot write in "text\.so\/x"/,
    ],
  ]) {
    const { stdout, stderr, status } = await runScript(box, SCRIPT, options);
    assert.equal(status, 0);
    assert.match(stdout, /^(initialize.*\n)?done\n$/);
    assert.equal(linesAbout(stderr).length, 1, stderr);
    assert.match(linesAbout(stderr)[0], line);
    assert.match(linesAbout(stderr)[0], /running unprofiled$/);
  }
});

const setuidOptions = sanitizers ? { skip: 'sanitizers do not run setuid' } : needsRoot;

test('a setuid process ignores the variables', setuidOptions, async (box, context) => {
  const program = box.path('perflua');
  fs.copyFileSync(perflua, program);
  // The load fails, since such a process would publish outside the sandbox.
  box.write('app.lua', 'error(io.open("/proc/self/status"):read("a"):match "Uid:[^\\n]*")');
  const options = { program, ...under('Test.Probe', { PERFLUA_PROFILER_PATH: await probe(box) }) };
  assert.match((await box.run(['run', 'app.lua'], options)).stdout, /initialize/);
  fs.chownSync(program, 65534, 65534);
  fs.chmodSync(program, 0o4755);
  const { stdout, stderr } = await box.run(['run', 'app.lua'], options);
  if (!/Uid:\s0\s65534/.test(stderr)) return context.skip('setuid has no effect here');
  assert.equal(stdout, '');
  assert.deepEqual(linesAbout(stderr), []);
});

test('a child process gets its own profiler, and no output is overwritten', async (box) => {
  box.write('sub/child.lua', 'error "enough"');
  box.write('app.lua', `os.execute "'${perflua}' run sub/child.lua" print "done"`);
  const taken = 'mkdir out; echo earlier >out/perflua-$$.folded; exec "$0" run app.lua';
  const options = under('Perflua.Sampler', { PERFLUA_PROFILER_OUTPUT: 'out' });
  const host = box.start(['-c', taken, perflua], { program: 'sh', ...options });
  await host.waitFor(/is running/);
  await host.stop();
  assert.equal(outputs(box.path('out')).length, 3);
  assert.equal(box.read(`out/perflua-${host.pid}.folded`), 'earlier\n');
  assert.match(box.read(`out/perflua-${host.pid}-2.folded`), /;os\.execute \[C\] \d+$/m);
});

test('embedded hosts are profiled too, one in a process', async (box) => {
  const source = box.write(
    'service.c',
    `#include <perflua/host.h>
     int main(int argc, char **argv) {
       perflua_host_options options = PERFLUA_HOST_DEFAULTS;
       options.files = (const char *const *)argv + argc - 1;
       perflua_host *first, *second;
       return perflua_host_start(&options, &first, 0) || perflua_host_start(&options, &second, 0) ||
              perflua_host_stop(second) || perflua_host_stop(first);
     }`,
  );
  const program = await box.compile(source, { libraries: ['perflua-host'], flags: luaFlags });
  box.write('app.lua', 'local function spin() for _ = 1, 1e7 do end end\nspin()');
  const { stderr } = await box.ok(['app.lua'], { program, ...under('Perflua.Sampler') });
  assert.match(stderr, /Perflua\.Sampler is active already, and a process can have one/);
  assert.equal(outputs(box.dir).length, 1);
  assert.match(box.read(outputs(box.dir)[0]), /^app;main chunk \(app\.lua\);spin \(app\.lua:1\) /m);
});

test('the example profiler builds with only the public headers, and works', async (box) => {
  const source = path.join(root, 'docs/examples/profiler/allocations.c');
  await box.ok(['profiler', 'register', await compileLibrary(box, source, 'allocations.so')]);
  const script = `local function wasteful() for _ = 1, 10000 do local _ = {} end end
    wasteful() print "done"`;
  const { stderr } = await runScript(box, script, under('Example.Allocations'));
  assert.match(
    linesAbout(stderr)[1],
    /Example\.Allocations: +\d{6} bytes {2}wasteful \(app\.lua:1\)/,
  );
  const choosy = under('Example.Allocations', { ALLOCATIONS_PROGRAM: 'another' });
  assert.match((await runScript(box, script, choosy)).stderr, /declined/);
});
