// Hosting small scripts that use the sources.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { manifest, until } from '../harness.mjs';

const APP = manifest([{ name: 'App', counters: ['Count', 'Wrong'] }]);

// One line, so that a script's own lines keep their numbers.
const PRELUDE = [
  'local perf = require "perf"',
  'local app = perf.counterset("App"):instance()',
  'io.stdout:setvbuf("line")',
  'local function same(a, b) if a ~= b then error(("%q is not %q"):format(a, b), 2) end end',
  'local function fails(code, text, result, message, got) if result ~= nil or got ~= code',
  'or not message:find(text, 1, true) then',
  'error(("got %s, %s, %s"):format(result, message, got), 2) end end',
  'local function raises(text, ...) local ok, message = pcall(...)',
  'if ok or not message:find(text, 1, true) then error(("got %s"):format(message), 2) end end',
].join(' ');

/** A script in which `perf`, `app` (an instance), `same`, `fails` and `raises` are defined. */
export const script = (code) => `${PRELUDE} ${code}`;

/** Hosts `code` as app.lua. It reloads only when asked. */
export function host(box, code, flags = [], options = {}) {
  return box.host({ 'app.man': APP, 'app.lua': script(code) }, ['--no-watch', ...flags], options);
}

/** Runs `code` in a handler, fails if it raises, and returns the host. */
export async function check(box, code, flags = [], options = {}) {
  const child = await host(box, `perf.spawn(function() ${code}\nprint("checked") end)`, flags, options);
  await child.waitFor(/^checked$|^error: /m);
  assert.doesNotMatch(child.stderr, /^error: /m);
  return child;
}

/** Reloads, with new code if given, and returns whether that worked. */
export async function reload(box, child, code) {
  const outcomes = /reloaded in|reload failed/g;
  const count = (child.stderr.match(outcomes)?.length ?? 0) + 1;
  if (code !== undefined) box.write('app.lua', script(code));
  child.kill('SIGHUP');
  return (await child.waitFor(outcomes, { count }))[0] === 'reloaded in';
}

export const stat = (name) => `\\Perflua Script(app)\\${name}`;

/** Waits until the host has printed as many lines as expected, and compares them. */
export async function printed(child, expected) {
  const lines = () => child.stdout.split('\n').slice(0, -1);
  await until(() => lines().length >= expected.length, `${expected.length} lines`);
  assert.deepEqual(lines(), expected);
}

/** What each of a process's descriptors is open on. */
export function openFiles({ pid }) {
  const folder = `/proc/${pid}/fd`;
  return fs.readdirSync(folder).map((fd) => fs.readlinkSync(`${folder}/${fd}`));
}

/** Listens on loopback, or at `path`, until the test ends. Returns the port. */
export async function listen(box, server, path) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await new Promise((resolve) => server.listen(path ?? { host: '127.0.0.1', port: 0 }, resolve));
  box.defer(() => {
    sockets.forEach((socket) => socket.destroy());
    server.close();
  });
  return server.address().port;
}
