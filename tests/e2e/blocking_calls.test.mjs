// labels: threads
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';

import { manifest, test, until } from './harness.mjs';
import { check, listen, reload } from './support/sources.mjs';

// A resolver that asks nobody: "hung" never answers, "late" is loopback after 0.3 s, and no other
// name exists.
const RESOLVER = `
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <netdb.h>
  #include <poll.h>
  #include <string.h>
  typedef int lookup(const char *, const char *, const struct addrinfo *, struct addrinfo **);
  int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                  struct addrinfo **out) {
    lookup *real = (lookup *)dlsym(RTLD_NEXT, "getaddrinfo");
    if (hints->ai_flags & AI_NUMERICHOST)
      return real(name, port, hints, out);
    if (strcmp(name, "hung") != 0 && strcmp(name, "late") != 0)
      return EAI_NONAME;
    poll(NULL, 0, *name == 'h' ? -1 : 300);
    return real("127.0.0.1", port, hints, out);
  }`;

/** Lua that runs `body` for each i from 1 to `count`, all at once, and waits for them. */
const together = (count, body) => `
  local left = ${count}
  for i = 1, left do perf.spawn(function() ${body}; left = left - 1 end) end
  while left > 0 do perf.sleep(0.01) end`;

test('files, folders and file systems are read', async (box) => {
  box.write({ 'd/b': 'a\0b', 'd/a': '', 'd/.c': '' });
  const { bsize, blocks } = fs.statfsSync(box.dir);
  await check(
    box,
    `same(perf.read_file "d/b", "a\\0b") same(perf.read_file "d/a", "")
     assert(perf.read_file("/proc/self/status"):find "Pid:")
     same(table.concat(perf.list_dir "d", " "), ".c a b")
     local sizes = perf.statvfs "."
     same(sizes.total_bytes, ${bsize * blocks}) same(sizes.read_only, false)
     assert(sizes.available_bytes <= sizes.free_bytes and sizes.free_bytes <= sizes.total_bytes)
     for _, call in ipairs {perf.read_file, perf.list_dir, perf.statvfs} do
       fails("ENOENT", "none: No such file", call "none")
       raises("contains NUL", call, "d\\0")
     end
     fails("EISDIR", "d", perf.read_file "d")
     fails("ENOTDIR", "d/a", perf.list_dir "d/a")
     fails("EFBIG", "16 MiB", perf.read_file "/dev/zero")
     fails("EFBIG", "2 bytes", perf.read_file("d/b", {max_size = 2}))
     fails("EFBIG", "2 bytes", perf.list_dir("d", {max_size = 2}))
     raises("max_size must be a whole number", perf.read_file, "d/b", {max_size = -1})
     ${together(500, 'same(perf.read_file("d/b", {timeout = 30}), "a\\0b")')}`,
  );
});

test('hung file calls time out, starve no other, stay few and do not block exit', async (box) => {
  const fifos = Array.from({ length: 20 }, (_, i) => `fifo${i + 1}`);
  await box.ok(fifos, { program: 'mkfifo' });
  const child = await check(
    box,
    `${together(20, 'fails("ETIMEDOUT", "fifo" .. i, perf.read_file("fifo" .. i, {timeout = 0.1}))')}
     ${together(300, 'fails("ETIMEDOUT", "fifo1", perf.read_file("fifo1", {timeout = 0.1}))')}
     assert(perf.read_file "app.man") assert(perf.list_dir ".") assert(perf.statvfs ".")
     perf.spawn(function() perf.read_file("fifo2", {timeout = 1000}) end)`,
  );
  await until(() => fs.readdirSync(`/proc/${child.pid}/task`).length < 40);
  // Some come back to find that nobody waits. Opened for both, a FIFO cannot block this process.
  for (const fifo of fifos.slice(10)) fs.closeSync(fs.openSync(box.path(fifo), 'r+'));
  assert.ok(await reload(box, child, ''));
  assert.equal((await child.stop()).status, 0);
});

test('a path that was hung is tried again', async (box) => {
  await box.ok(['mount'], { program: 'mkfifo' });
  await check(
    box,
    `${together(10, 'fails("ETIMEDOUT", "mount", perf.read_file("mount", {timeout = 0.3}))')}
     assert(os.rename("app.man", "mount"))
     repeat until perf.read_file("mount", {timeout = 0.1})`,
  );
});

test('one deadline covers the name lookup, and a hung one starves nothing', async (box) => {
  box.write('resolver.c', RESOLVER);
  await box.ok(['-shared', '-fPIC', '-o', 'resolver.so', 'resolver.c'], { program: 'cc' });
  const answerLate = (socket) => setTimeout(() => socket.end('HTTP/1.0 200 OK\r\n\r\n'), 300);
  const port = await listen(box, net.createServer(answerLate));
  const code = `
    ${together(
      10,
      `fails("ETIMEDOUT", "hung", perf.http("http://hung:${port}", {timeout = 0.1}))
       fails("ETIMEDOUT", "hung", perf.connect("tcp://hung:${port}", {timeout = 0.1}))`,
    )}
    fails("EAI_NONAME", "cannot look up none", perf.http "http://none:${port}")
    fails("EAI_NONAME", "cannot look up none", perf.connect "tcp://none:${port}")
    local calls = {
      function() same(perf.http("http://late:${port}").status, 200) end,
      function() fails("ETIMEDOUT", "late", perf.http("http://late:${port}", {timeout = 0.5})) end,
      function()
        local stream = perf.connect("tcp://late:${port}", {timeout = 0.5})
        if stream and stream:write "hello" then fails("ETIMEDOUT", "late", stream:read_line()) end
      end,
    }
    ${together(3, 'calls[i]()')}`;
  const asan = `${process.env.ASAN_OPTIONS ?? ''}:verify_asan_link_order=0`;
  const env = { LD_PRELOAD: box.path('resolver.so'), ASAN_OPTIONS: asan };
  const child = await check(box, code, [], { env });
  assert.equal((await child.stop()).status, 0);
});

test("perf.query reads other providers, and skips its own host's hooks", async (box) => {
  const counters = ['Size', 'Huge', { name: 'Rate', type: 'counter_bulk_count' }];
  const other = await box.host({
    'other.man': manifest([{ name: 'Other', instances: 'multiple', counters }]),
    'other.lua': `
      local perf = require "perf"
      local one = perf.counterset("Other"):instance("one")
      one:update {Size = 9007199254740993, Huge = "18446744073709551615"}
      perf.on("collect_start", function() one:increment("Rate") end)`,
  });
  const child = await check(
    box,
    `local rows = assert(perf.query [[\\Other(*)\\*]])
     same(#rows, 3)
     same(perf.json.encode(rows[1]), '{"counter":"Size","instance":"one","pid":${other.pid},' ..
          '"raw":9007199254740993,"set":"Other","source":"other","stale":false,"value":9007199254740993}')
     same(rows[2].raw, "18446744073709551615")
     same(rows[3].raw, 1) same(rows[3].value, nil)
     assert(perf.query([[\\Other(one)\\Rate]], {interval = 0.05})[1].value > 0)
     same(#perf.query [[\\Other(none)\\Size]], 0)
     fails("ENOENT", "Size", perf.query [[\\Other(one)\\Siez]])
     fails("EINVAL", "nonsense", perf.query "nonsense")
     fails("ETIMEDOUT", "Other", perf.query([[\\Other(*)\\*]], {interval = 100, timeout = 0.05}))
     perf.on("collect_start", function()
       print("hook")
       app:set("Count", perf.query [[\\App\\Count]][1].raw + 1)
     end)
     same(perf.query [[\\App\\Count]][1].raw, 0)`,
  );
  assert.doesNotMatch(child.stdout, /hook/);
  const [row] = await box.query('\\App\\Count');
  assert.deepEqual([row.raw, row.stale], ['1', false]);
});
