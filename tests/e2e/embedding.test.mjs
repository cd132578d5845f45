// labels: threads
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { buildDir, needs, root, test } from './harness.mjs';
import { luaFlags } from './support/profiling.mjs';

const example = path.join(root, 'docs/examples/embedding');

test('the example service counts, reloads and stops', async (box) => {
  const program = await box.compile(path.join(example, 'service.c'), {
    libraries: ['perflua-host'],
    flags: luaFlags,
  });
  const script = fs.readFileSync(path.join(example, 'service.lua'), 'utf8');
  box.write('service.lua', script);
  const service = box.start([path.join(example, 'service.man'), 'service.lua'], { program });
  await service.waitFor(/ready/);

  service.send('/search 0.25\n/search 0.5\n/home 1\n');
  await box.untilRaw('\\Service Route(/home)\\Requests/sec', 1);
  assert.equal(await box.raw('\\Service Route(/search)\\Avg. Duration'), '7500000');
  assert.equal(await box.raw('\\Service\\Bytes Read/sec'), '33');

  box.write(
    'service.lua',
    script.replace('increment "Requests/sec"', 'increment("Requests/sec", 10)'),
  );
  service.send('reload\n/search 1\n');
  await box.untilRaw('\\Service Route(/search)\\Requests/sec', 12);

  service.process.stdin.end();
  assert.equal((await service.exit()).status, 0);
  assert.deepEqual(fs.readdirSync(box.runtimeDir), []);
});

test('libperflua-host exports only its own functions', needs('nm'), async (box) => {
  const library = path.join(buildDir, 'libperflua-host.so');
  const { stdout } = await box.ok(['-D', '--defined-only', '-j', library], { program: 'nm' });
  const names = ['flush', 'post', 'reload', 'start', 'stop'].map((verb) => `perflua_host_${verb}`);
  assert.deepEqual(stdout.trim().split('\n'), names);
});

test('the headers compile as C++', needs('c++'), async (box) => {
  const source = box.write(
    'main.cc',
    `#include <perflua/host.h>
     #include <perflua/profiler.h>
     int main() {
       perflua_host_options options = PERFLUA_HOST_DEFAULTS;
       perflua_host *host;
       return perflua_host_start(&options, &host, nullptr) < 0 ? 0 : 1;
     }`,
  );
  const flags = ['-std=c++11', '-pedantic'];
  await box.ok([], { program: await box.compile(source, { libraries: ['perflua-host'], flags }) });
});
