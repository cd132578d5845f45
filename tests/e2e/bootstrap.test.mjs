// scripts/bootstrap.sh, against stand-ins for the package tools: nothing is installed.
// labels: once
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { has, root, test } from './harness.mjs';

const RECORD = 'cat >/dev/null; echo "${0##*/} $*" >>calls';

/** Runs the script with a PATH that holds only basic tools and `fakes`. */
async function bootstrap(box, args, fakes) {
  box.write({ calls: '', 'bin/.keep': '' });
  for (const tool of ['bash', 'cat', 'sort']) fs.symlinkSync(has(tool), box.path('bin', tool));
  for (const [name, body] of Object.entries(fakes)) {
    fs.chmodSync(box.write(`bin/${name}`, `#!/bin/sh\n${body}\n`), 0o755);
  }
  const program = `${root}/scripts/bootstrap.sh`;
  const result = await box.run(args, { program, env: { PATH: box.path('bin') } });
  return { ...result, calls: box.read('calls') };
}

const debianWithout = (...missing) => ({
  id: 'echo 1000',
  'apt-get': RECORD,
  'dpkg-query': `case $3 in ${missing.join('|')}) exit 1 ;; *) echo installed ;; esac`,
});

test('nothing is run when nothing is missing', async (box) => {
  const { status, calls } = await bootstrap(box, ['test'], { ...debianWithout('x'), sudo: RECORD });
  assert.deepEqual([status, calls], [0, '']);
});

test('only what is missing is installed, through sudo, and no service stays on', async (box) => {
  const fakes = { ...debianWithout('libuv1-dev', 'redis-server', 'mtail'), sudo: RECORD };
  const { status, calls } = await bootstrap(box, ['build', 'extras'], fakes);
  assert.equal(status, 0);
  assert.match(calls, /^sudo env \S+ apt-get install .*=0 libuv1-dev redis-server$/m);
  assert.match(calls, /^sudo update-rc.d redis-server disable$/m);
  assert.doesNotMatch(calls, /^apt-get/m);
  if (fs.existsSync('/usr/sbin/policy-rc.d')) assert.doesNotMatch(calls, /policy-rc/);
  else assert.match(calls, /tee \S+policy-rc.d\n[^]*apt-get install[^]*rm -f \S+policy-rc.d\n$/);
});

test('without sudo, the command for root is printed', async (box) => {
  const { status, stderr } = await bootstrap(box, [], debianWithout('cmake'));
  assert.equal(status, 1);
  assert.match(stderr, /apt-get install --no-install-recommends cmake\n/);
});

test('another system gets a list', async (box) => {
  const { status, stderr } = await bootstrap(box, [], {});
  assert.equal(status, 0);
  assert.match(stderr, /not Debian or Ubuntu[^]*liblua5.4-dev/);
});

test("the README's test command installs no server, browser or QEMU", async (box) => {
  const { stdout } = await bootstrap(box, ['--list', 'test'], {});
  assert.match(stdout, /libcmocka-dev/);
  assert.doesNotMatch(stdout, /qemu|nginx|redis|chromium|prometheus/);
});

test('an unknown group is wrong usage', async (box) => {
  const { status, stderr } = await bootstrap(box, ['tset'], {});
  assert.equal(status, 2);
  assert.match(stderr, /unknown group 'tset'/);
});
