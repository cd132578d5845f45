// Drivers' counter code as programs, built from ctrpp's headers against libperflua.
// labels: threads
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';

import { needsSharedManifests, root, sanitizers, sharedManifests, test, until } from './harness.mjs';

const SAMPLE = `${root}/manifests/kernel-sample.man`;
const SLOW = `${root}/tests/e2e/kernel/slow.man`;

async function buildSample(box) {
  await box.ok(['ctrpp', '-prefix', 'Sample', '-o', 'sample_counters.h', SAMPLE]);
  const folder = `${root}/host/kernel/sample`;
  return box.compile([`${folder}/program.c`, `${folder}/counters.c`]);
}

/** Starts the slow driver. Its `tell(line)` waits for the line to be done and gives its status. */
async function startSlow(box, options) {
  await box.ok(['ctrpp', '-prefix', 'Slow', '-o', 'slow_counters.h', SLOW]);
  await box.ok(['lodctr', `/m:${SLOW}`]);
  const program = await box.compile(`${root}/tests/e2e/kernel/slow.c`);
  const driver = box.start([], { program, ...options });
  let count = 0;
  driver.tell = async (line) => {
    driver.send(`${line}\n`);
    return (await driver.waitFor(/status (\w+)/, { count: ++count }))[1];
  };
  return driver;
}

const sockets = (box) =>
  fs.readdirSync(box.runtimeDir, { withFileTypes: true }).filter((entry) => entry.isSocket());

test('the sample is named by its installed schema, and says so until then', async (box) => {
  const sample = box.start([], { program: await buildSample(box) });
  await until(async () => {
    const { status, stderr } = await box.run(['query', '\\Kernel Memory\\*']);
    assert.equal(status, 1);
    return /Kernel Memory[^]*perflua lodctr/.test(stderr);
  });

  await box.ok(['lodctr', `/m:${SAMPLE}`]);
  assert.equal(await box.raw('\\Kernel Memory\\Total Bytes'), String(os.totalmem()));
  await until(async () => {
    const rows = await box.query('\\Kernel Dispatch(*)\\Probes/sec', ['--interval', '0.3']);
    return rows.length > 1 && rows.every((row) => row.value > 0 && !row.stale);
  });

  assert.equal((await sample.stop()).status, 0);
  assert.deepEqual(sockets(box), []);
});

test('the same manifest can be prototyped in Lua', async (box) => {
  const script = 'require("perf").counterset("Kernel Memory"):instance():set("Free Bytes", 4096)';
  await box.host([SAMPLE, box.write('prototype.lua', script)]);
  assert.equal(await box.raw('\\Kernel Memory\\Free Bytes'), '4096');
});

test('a driver outlives its consumers, a hang and a fork', async (box) => {
  const driver = await startSlow(box);
  assert.equal(await driver.tell('register'), '00000000');
  const read = async () => {
    const rows = await box.query('\\Slow Driver\\Large');
    return rows.map(({ instance, raw, stale }) => [instance, raw, stale]);
  };
  assert.deepEqual(await read(), [['', '18446744073709551614', false]]);

  await driver.tell('hang');
  assert.deepEqual(await read(), [['', '18446744073709551614', true]]);
  await driver.tell('fork');
  await driver.tell('resume');
  assert.deepEqual(await read(), [['', '18446744073709551614', false]]);

  const watcher = box.start(['typeperf', '\\Slow Driver\\Large']);
  await box.untilRaw('\\Slow Driver\\Watches', 2);
  await watcher.stop('SIGKILL');
  await box.untilRaw('\\Slow Driver\\Watches', 1);

  await driver.tell('unregister');
  assert.deepEqual(sockets(box), []);
  await driver.tell('unregister');
  await driver.tell('register');
  assert.equal((await read()).length, 1);
});

const needsThreadsAfterFork = sanitizers
  ? { skip: "a sanitizer's own locks do not survive a fork among threads" }
  : {};
test("a forked child publishes its own instances, and none of its parent's", needsThreadsAfterFork, async (box) => {
  await box.ok(['ctrpp', '-o', 'slow.h', SLOW]);
  await box.ok(['lodctr', `/m:${SLOW}`]);
  const source = `
    #include <stdio.h>
    #include <sys/wait.h>
    #include <unistd.h>
    typedef struct { unsigned held; } slow_watches;
    typedef struct { unsigned long long large; } slow_constants;
    #include "slow.h"
    static void publish(const slow_constants *constants)
    {
        static const slow_watches watches;
        DECLARE_CONST_UNICODE_STRING(name, u"");
        PPCW_INSTANCE instance;
        RegisterDriver(NULL, NULL);
        CreateDriver(&instance, &name, &watches, constants);
    }
    int main(void)
    {
        static const slow_constants parent = {1}, child = {2};
        publish(&parent);
        if (fork() == 0) {
            publish(&child);
            fputs("ready\\n", stderr);
            _exit(getchar() != EOF);
        }
        return wait(NULL) < 0;
    }`;
  const driver = box.start([], { program: await box.compile(box.write('forks.c', source)) });
  await driver.waitFor(/ready/);
  const rows = await box.query('\\Slow Driver\\Large');
  driver.process.stdin.end();
  assert.deepEqual(rows.map((row) => row.raw).sort(), ['1', '2']);
});

test("a driver in Windows' manner publishes the Kcs sets", needsSharedManifests, async (box) => {
  const kcs = `${sharedManifests}/kcs.man`;
  await box.ok(['ctrpp', '-prefix', 'Kcs', '-o', 'kcs_counters.h', kcs]);
  await box.ok(['lodctr', `/m:${kcs}`]);
  const source = `${root}/tests/e2e/fixtures/windows_driver.c`;
  const headers = `-I${root}/host/include/perflua/windows`;
  await assert.rejects(box.compile(source, { flags: [headers, '-Wno-error'] }), /incompatible/);
  const program = await box.compile(source, { flags: [headers, '-fshort-wchar'] });
  await box.start([], { program }).waitFor(/ready 0/);

  const read = async (path) => (await box.query(path)).map((row) => `${row.instance}=${row.value}`);
  const triangles = await read('\\Geometric Waves(*)\\Triangle');
  assert.deepEqual(triangles.sort(), ['High tide=30', 'Low tide=10', '_Total=20']);
  assert.deepEqual(await read('\\Geometric Waves(low TIDE)\\Square Wave'), ['Low tide=11']);
  assert.deepEqual(await read('\\Trignometric Waves\\*'), ['=1', '=2', '=3']);
  const { stdout } = await box.ok(['typeperf', '-qx', 'Geometric Waves']);
  assert.match(stdout, /^\\Geometric Waves\(High tide\)\\Square Wave$/m);
  const server = box.start(['serve', '--listen', '127.0.0.1:0']);
  const [url] = await server.waitFor(/http:\/\/[\d.:]+/);
  const metrics = await (await fetch(`${url}/metrics`)).text();
  const names = [...metrics.matchAll(/^geometric_waves_triangle\{.*?name="(.*?)"/gm)];
  assert.deepEqual(names.map((match) => match[1]).sort(), ['High tide', 'Low tide']);
});

test('registering fails where no consumer could find it', async (box) => {
  const driver = await startSlow(box, { env: { PERFLUA_RUNTIME_DIR: box.write('file', '') } });
  assert.equal(await driver.tell('register'), 'C0000001');
});

for (const [file, flags] of [
  ['names.c', ['-std=c11', '-pedantic']],
  ['names.cc', ['-std=c++11', '-pedantic']],
  ['short.cc', ['-fshort-wchar']],
]) {
  test(`u"" and L"" names mean the same in ${file}`, async (box) => {
    const source = `
      #include <perflua/perflib.h>
      #include <perflua/pcw.h>
      #include <stdio.h>
      int main(void)
      {
          static const ULONG value = 5; /* narrower than its type, which PCW allows */
          UNICODE_STRING names[] = {RTL_CONSTANT_STRING(L"Kernel Dispatch"),
              RTL_CONSTANT_STRING(u"é1"), RTL_CONSTANT_STRING(L"é2"), {0, 0, NULL}, {0, 0, NULL}};
          RtlInitUnicodeString(&names[3], NULL);
          RtlInitUnicodeString(&names[3], u"é3");
          RtlInitUnicodeString(&names[4], L"é4");
          PCW_COUNTER_DESCRIPTOR counter = {4, 0, 0, sizeof value};
          PCW_REGISTRATION_INFORMATION info =
              {PCW_CURRENT_VERSION, names, 1, &counter, NULL, NULL, PcwRegistrationNone};
          PCW_DATA block = {&value, sizeof value};
          PPCW_REGISTRATION registration = NULL;
          PPCW_INSTANCE instance;
          NTSTATUS status = PcwRegister(&registration, &info);
          for (int i = 1; i < 5; i++)
              status |= PcwCreateInstance(&instance, registration, &names[i], 1, &block);
          fprintf(stderr, "ready %d\\n", status);
          getchar();
          PcwUnregister(registration);
          return 0;
      }`;
    await box.ok(['lodctr', `/m:${SAMPLE}`]);
    const program = await box.compile(box.write(file, source), { flags });
    await box.start([], { program }).waitFor(/ready 0/);
    const rows = await box.query('\\Kernel Dispatch(é?)\\Longest Wait Microseconds');
    const found = rows.map((row) => `${row.instance}=${row.raw}`);
    assert.deepEqual(found.sort(), ['é1=5', 'é2=5', 'é3=5', 'é4=5']);
  });
}
