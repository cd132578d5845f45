// What all commands have in common.
import assert from 'node:assert/strict';

import { test } from './harness.mjs';

test('--version prints the version', async (box) => {
  assert.match((await box.ok(['--version'])).stdout, /^perflua \d+\.\d+\.\d+\n$/);
});

test('no command is wrong usage', async (box) => {
  const { status, stdout, stderr } = await box.run([]);
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, /^Usage: perflua COMMAND/);
});
