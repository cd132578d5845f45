// The shipped scripts against the servers that they are written for.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';

import { freePort, has, needs, root, test, until } from './harness.mjs';
import { reload } from './support/sources.mjs';

const shipped = (name) => [`${root}/manifests/${name}.man`, `${root}/scripts/${name}.lua`];

/** Sends text to a loopback port, and resolves to all that comes back before the other side closes. */
function talk(port, text) {
  return new Promise((resolve, reject) => {
    let reply = '';
    const socket = net.connect(port, '127.0.0.1').setEncoding('latin1').on('error', reject);
    socket.on('data', (piece) => (reply += piece)).on('end', () => resolve(reply));
    socket.write(text);
  });
}

async function startNginx(box) {
  const port = await freePort();
  const [format] = fs.readFileSync(shipped('nginx')[1], 'utf8').match(/log_format .*;/);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const config = `
    daemon off; pid nginx.pid; error_log stderr notice; worker_processes 2;
    events {}
    http {
      ${scratch.map((name) => `${name}_temp_path ${name};`).join(' ')}
      ${format}
      access_log access.log perflua;
      server {
        listen 127.0.0.1:${port};
        ${[200, 404, 503].map((code) => `location /${code} { return ${code} "text"; }`).join(' ')}
        location /301 { return 301 /200; }
      }
    }`;
  const flags = ['-p', box.dir + path.sep, '-e', 'stderr', '-c', box.write('nginx.conf', config)];
  const nginx = box.start(flags, { program: has('nginx') });
  await nginx.waitFor(/start worker process /);
  return { nginx, port };
}

test("nginx's log gives what was sent, through rotation and reloads", needs('nginx'), async (box) => {
  const host = await box.host(shipped('nginx'), ['--set', 'log=access.log']);
  const { nginx, port } = await startNginx(box);
  const expected = new Map();
  const add = (site, counter, amount) => {
    const key = `\\Nginx Site(${site})\\${counter}`;
    expected.set(key, (expected.get(key) ?? 0) + amount);
  };
  async function request(i) {
    const [site, code] = [`site${i % 3}.example`, [200, 200, 301, 404, 503][i % 5]];
    const reply = await talk(port, `GET /${code} HTTP/1.0\r\nHost: ${site}\r\n\r\n`);
    assert.ok(reply.startsWith(`HTTP/1.1 ${code} `), reply);
    add(site, 'Requests/sec', 1);
    add(site, `${Math.floor(code / 100)}xx Responses/sec`, 1);
    add(site, 'Bytes Sent/sec', reply.length);
  }
  for (let round = 1; round <= 4; round++) {
    const requests = Promise.all(Array.from({ length: 100 }, (_, i) => request(i)));
    await until(() => fs.statSync(box.path('access.log')).size > 0 || request(0).then(() => false));
    fs.renameSync(box.path('access.log'), box.path(`access.log.${round}`));
    nginx.kill('SIGUSR1');
    assert.ok(await reload(box, host));
    await requests;
  }
  await until(async () => {
    const rows = await box.query([...expected.keys()]);
    assert.deepEqual(rows.map((row) => Number(row.raw)), [...expected.values()]);
    return true;
  });
  assert.equal(await box.raw('\\Perflua Script(nginx)\\Errors'), '0');
});

test("Redis's INFO is exact, unknown while down, and no spike", needs('redis-server'), async (box) => {
  const port = await freePort();
  async function startRedis() {
    const flags = ['--bind', '127.0.0.1', '--port', port, '--save', '', '--dir', box.dir];
    const redis = box.start(flags, { program: has('redis-server') });
    await redis.waitFor(/Ready to accept/);
    return redis;
  }
  const send = (commands) => talk(port, `${commands.join('\r\n')}\r\nQUIT\r\n`);
  const sets = (count) => Array.from({ length: count }, (_, i) => `SET key${i} value`);
  async function read() {
    const rows = await box.query('\\Redis(*)\\*');
    return Object.fromEntries(rows.map((row) => [row.counter, row.raw && Number(row.raw)]));
  }

  const redis = await startRedis();
  const host = await box.host(shipped('redis'), ['--set', `address=tcp://127.0.0.1:${port}`]);
  await send([...sets(100), 'GET key1', 'GET key2', 'GET key3', 'GET none']);
  const up = await read();
  assert.deepEqual([up.Up, up.Keys, up['% Hits']], [1, 100, 3]);
  assert.equal(up['Commands/sec'], 105);
  assert.equal((await read())['Commands/sec'], 106, 'the INFO before counts too');

  await redis.stop();
  const { Up, ...others } = await read();
  assert.equal(Up, 0);
  assert.deepEqual([...new Set(Object.values(others))], [null]);

  // The next server has done more than this one by the second sample, so only the script can know
  // that the difference is no rate. The consumer is stopped to keep the restart between the two.
  const replaced = await startRedis();
  const typeperf = box.start(['typeperf', '-si', '1', '\\Redis(*)\\Commands/sec']);
  await typeperf.waitFor(/PDH-CSV/);
  typeperf.kill('SIGSTOP');
  await replaced.stop();
  await startRedis();
  await send(sets(5000));
  typeperf.kill('SIGCONT');
  await typeperf.waitFor(/,"[1-9][\d.]*"$|,"0\.\d*[1-9]\d*"$/m);
  const rates = [...typeperf.stdout.matchAll(/,"([\d.]+)"$/gm)].map((match) => Number(match[1]));
  assert.ok(Math.max(...rates) < 100, typeperf.stdout);
  assert.ok((await read())['Commands/sec'] > 5000);
  assert.doesNotMatch(host.stderr, /^error/m);
});
