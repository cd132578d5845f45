// Counting requests and bytes by status from an access log, beside mtail. Each follows the log as
// it would in production, and is timed from the log's appearance until its totals are right.
// Processor time is shown too: on a busy machine the clock mostly measures the scheduler.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { freePort, manifest, Sandbox, sleep, until } from '../e2e/harness.mjs';

const LINES = 500_000;
const ROUNDS = 3;
const STATUSES = [200, 200, 200, 200, 200, 304, 301, 404, 200, 500];

const MANIFEST = manifest([
  { name: 'Status', instances: 'multiple', counters: ['Requests', 'Bytes'] },
]);

const SCRIPT = `
  local perf = require "perf"
  local statuses = perf.counterset "Status"
  perf.tail("access.log", function(line)
    local code, bytes = line:match '^[^"]*"[^"]*" (%d+) (%d+) '
    if code then
      local status = statuses:instance(code)
      status:increment("Requests")
      status:increment("Bytes", bytes)
    end
  end)`;

const MTAIL_PROGRAM = String.raw`
counter requests by status
counter bytes by status
/^[^"]*"[^"]*" (?P<status>\d+) (?P<size>\d+) / {
  requests[$status]++
  bytes[$status] += $size
}
`;

function makeLog() {
  const lines = [];
  let bytes = 0;
  for (let i = 0; i < LINES; i++) {
    const size = (i * 7919) % 50_000;
    bytes += size;
    lines.push(
      `192.0.2.${i % 250} - - [12/Mar/2024:10:15:${10 + (i % 50)} +0000] ` +
        `"GET /articles/${i % 9973}/index.html HTTP/1.1" ${STATUSES[i % STATUSES.length]} ${size} ` +
        '"https://example.org/" "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101"\n',
    );
  }
  return { text: lines.join(''), bytes };
}

const sum = (numbers) => numbers.reduce((total, number) => total + Number(number), 0);

/** Each starts its program, and returns it with a function that reads [requests, bytes]. */
async function startPerflua(box) {
  const port = await freePort();
  const files = { 'bench.man': MANIFEST, 'bench.lua': SCRIPT };
  const child = await box.host(files, ['--listen', `127.0.0.1:${port}`]);
  return { child, totals: () => scrape(port, ['status_requests', 'status_bytes']) };
}

async function startMtail(box) {
  const port = await freePort();
  const flags = ['--progs', box.write('bench.mtail', MTAIL_PROGRAM), '--logs', 'access.log'];
  flags.push('--address', '127.0.0.1', '--port', port, '--logtostderr', '--poll_interval', '10ms');
  const child = box.start(flags, { program: 'mtail' });
  await child.waitFor(/Tailing .*access\.log/);
  return { child, totals: () => scrape(port, ['requests', 'bytes']) };
}

async function scrape(port, names) {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const seriesOf = (name) => text.split('\n').filter((line) => line.startsWith(`${name}{`));
  return names.map((name) => sum(seriesOf(name).map((line) => line.split(' ').at(-1))));
}

/** User and system time of all threads, which /proc gives in hundredths of a second. */
function processorSeconds({ pid }) {
  return sum(fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15)) / 100;
}

async function measure(start, log) {
  const box = new Sandbox();
  try {
    box.write({ 'access.log': '', 'next.log': log.text });
    const { child, totals } = await start(box);
    await until(totals);
    const used = processorSeconds(child);
    const began = performance.now();
    fs.renameSync(box.path('next.log'), box.path('access.log'));
    for (let seen = 0; seen < LINES; [seen] = await totals()) {
      const elapsed = performance.now() - began;
      assert.ok(elapsed < 120_000, `stuck at ${seen} lines`);
      // Few scrapes, so that they cost neither side much, but never late by over a twentieth.
      await sleep(Math.max(20, elapsed / 20));
    }
    const clock = (performance.now() - began) / 1000;
    const processor = processorSeconds(child) - used;
    await until(async () => String(await totals()) === String([LINES, log.bytes]));
    return { clock, processor };
  } finally {
    await box.close();
  }
}

const log = makeLog();
const [ourRounds, theirRounds] = [[], []];
for (let round = 0; round < ROUNDS; round++) {
  ourRounds.push(await measure(startPerflua, log));
  theirRounds.push(await measure(startMtail, log));
}
for (const time of ['clock', 'processor']) {
  const best = (rounds) => LINES / Math.min(...rounds.map((round) => round[time]));
  const [ours, theirs] = [best(ourRounds), best(theirRounds)];
  const rate = (figure) => `${Math.round(figure / 1000)}k lines/s`;
  const work = `Access log of 500,000 lines, by ${time} time`;
  const ratio = `${(ours / theirs).toFixed(1)}x faster`;
  console.log([work, rate(ours), `mtail: ${rate(theirs)}`, ratio, '5x faster'].join('\t'));
}
