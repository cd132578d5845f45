// What end-to-end tests share. Each test gets a sandbox: a temporary folder with its own runtime
// directory and repository, whose processes end with the test.
//
//   import assert from 'node:assert/strict';
//   import { manifest, test } from './harness.mjs';
//
//   test('a script publishes a value', async (box) => {
//     await box.host({
//       'app.man': manifest([{ name: 'App', counters: ['Users'] }]),
//       'app.lua': 'require("perf").counterset("App"):instance():set("Users", 7)',
//     });
//     assert.equal(await box.raw('\\App\\Users'), '7');
//   });
//
// Run one file with `node tests/e2e/NAME.test.mjs`. $PERFLUA names the program (build/perflua).
// CTest labels a file `threads`, to run it under TSan too, if it has the line "// labels: threads".
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { test as nodeTest } from 'node:test';
import { fileURLToPath } from 'node:url';

import { Child, until } from './support/child.mjs';

export { PATIENCE, sleep, until } from './support/child.mjs';
export { manifest } from './support/manifest.mjs';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
export const perflua = path.resolve(process.env.PERFLUA ?? path.join(root, 'build/perflua'));
export const buildDir = path.dirname(perflua);
export const isRoot = process.getuid() === 0;

/** The value of a CMake variable in the build under test, or ''. */
export function buildSetting(name) {
  const cache = path.join(buildDir, 'CMakeCache.txt');
  const text = fs.existsSync(cache) ? fs.readFileSync(cache, 'utf8') : '';
  return text.match(new RegExp(`^${name}:\\w+=(.*)$`, 'm'))?.[1] ?? '';
}

/** Such as 'address,undefined', 'thread' or ''. */
export const sanitizers = buildSetting('PERFLUA_SANITIZE');
export const sanitizerFlags = sanitizers
  ? [`-fsanitize=${sanitizers}`, '-fno-sanitize-recover=all']
  : [];

/** The full path of an installed program, or undefined. */
export function has(program) {
  return [...(process.env.PATH ?? '').split(':'), '/usr/sbin', '/sbin']
    .map((folder) => path.join(folder, program))
    .find((file) => fs.existsSync(file) && fs.statSync(file).isFile());
}

/** Test options that skip, with the reason, unless every program is installed. */
export function needs(...programs) {
  const missing = programs.filter((program) => !has(program));
  return missing.length ? { skip: `not installed: ${missing.join(', ')}` } : {};
}

export const needsRoot = isRoot ? {} : { skip: 'needs root' };

/** A folder of other projects' manifests, which is kept outside this one. */
export const sharedManifests = path.resolve(root, '../shared/manifests');
export const needsSharedManifests = fs.existsSync(sharedManifests)
  ? {}
  : { skip: 'the sample manifests are absent' };

/** A loopback TCP port that was free a moment ago. */
export async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export class Sandbox {
  #children = [];
  #cleanups = [];

  constructor() {
    this.dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'perflua-test-')));
    fs.chmodSync(this.dir, 0o755); // for tests that act as other users
    this.runtimeDir = this.path('run');
    this.repository = this.path('repository');
    const inherited = Object.entries(process.env).filter(([name]) => !/^PERFLUA_/.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      LC_ALL: 'C.UTF-8',
      LANGUAGE: undefined,
      PERFLUA_RUNTIME_DIR: this.runtimeDir,
      PERFLUA_REPOSITORY: this.repository,
    };
  }

  path(...names) {
    return path.resolve(this.dir, ...names);
  }

  /** write(name, content) returns the full path; write({name: content, ...}) returns them all. */
  write(name, content) {
    if (typeof name !== 'string') return Object.entries(name).map((file) => this.write(...file));
    const file = this.path(name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    return file;
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  /**
   * Starts perflua, or `options.program`, in the sandbox and returns the Child. Other options:
   * `env` (added; undefined removes), `input`, `cwd`, and those of spawn, such as `uid`.
   */
  start(args, { program = perflua, env, cwd = '.', ...options } = {}) {
    const where = { cwd: this.path(cwd), env: { ...this.env, ...env } };
    const child = new Child(program, args, { ...where, ...options });
    this.#children.push(child);
    return child;
  }

  /** Runs a command to its end and returns {status, signal, stdout, stderr}. Also `timeout`. */
  run(args, { timeout, ...options } = {}) {
    return this.start(args, { input: '', ...options }).exit(timeout);
  }

  /** As run, but fails the test unless the status is 0. */
  async ok(args, options) {
    const result = await this.run(args, options);
    const command = [options?.program ?? 'perflua', ...args].join(' ');
    const output = result.stdout + result.stderr;
    assert.equal(result.status, 0, `${command}: ${result.signal ?? result.status}\n${output}`);
    return result;
  }

  /**
   * Starts `perflua run` and waits until it is up. `files` is a list of paths, or {name: content}
   * to write first, of which the manifests and scripts outside subfolders are hosted.
   */
  async host(files, flags = [], options = {}) {
    let hosted = files;
    if (!Array.isArray(files)) {
      this.write(files);
      hosted = Object.keys(files).filter((name) => /^[^/]*\.(man|xml|lua)$/.test(name));
    }
    const host = this.start(['run', ...flags, ...hosted], options);
    await host.waitFor(/is running/);
    return host;
  }

  /** The rows of `perflua query --json` for a path or a list of them. */
  async query(paths, flags = [], options = {}) {
    const { stdout } = await this.ok(['query', '--json', ...flags, ...[paths].flat()], options);
    return JSON.parse(stdout);
  }

  /** The raw value, a decimal string or null, of the one row that a path matches. */
  async raw(counterPath) {
    const rows = await this.query(counterPath);
    assert.equal(rows.length, 1, `${counterPath} gave ${JSON.stringify(rows)}`);
    return rows[0].raw;
  }

  /** Waits until a path matches one row with this raw value. */
  untilRaw(counterPath, expected) {
    return until(async () => {
      assert.equal(await this.raw(counterPath), String(expected), counterPath);
      return true;
    });
  }

  /**
   * Compiles C or C++ (*.cc, *.cpp) files against the build under test, with its sanitizers, and
   * returns the program's path. `libraries` are of this build; `flags` come last.
   */
  async compile(sources, { output, libraries = ['perflua'], flags = [] } = {}) {
    const files = [sources].flat();
    const isCxx = files.some((file) => /\.(cc|cpp)$/.test(file));
    const compiler = isCxx ? 'c++' : buildSetting('CMAKE_C_COMPILER') || 'cc';
    const program = this.path(output ?? path.parse(files[0]).name);
    const libraryDirs = [buildDir, path.join(buildDir, 'host')];
    const args = [
      ...['-g', '-Wall', '-Wextra', '-Werror', '-pthread', ...sanitizerFlags],
      ...['-I', path.join(root, 'host/include'), '-I', this.dir, '-o', program, ...files],
      ...libraryDirs.flatMap((folder) => [`-L${folder}`, `-Wl,-rpath,${folder}`]),
      ...libraries.map((name) => `-l${name}`),
    ];
    await this.ok([...args, ...flags], { program: compiler, timeout: 120_000 });
    return program;
  }

  /** Calls `cleanup` when the test ends, after its processes have. */
  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  /** The end of what each process wrote on standard error, to explain a failure. */
  logs() {
    const talkers = this.#children.filter((child) => child.stderr).slice(-8);
    return talkers.map((child) => `${child.command}\n${child.stderr.slice(-3000)}`).join('\n');
  }

  /** Ends the processes, removes the folder, and throws if a sanitizer reported anything. */
  async close() {
    await Promise.all(this.#children.map((child) => child.end()));
    for (const cleanup of this.#cleanups) await cleanup();
    fs.rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
    for (const child of this.#children) child.assertNoSanitizerReport();
  }
}

/** Node's test(name, [options], body), where body gets (sandbox, Node's test context). */
export function test(name, ...rest) {
  const body = rest.pop();
  return nodeTest(name, rest[0] ?? {}, async (context) => {
    const box = new Sandbox();
    try {
      await body(box, context);
    } catch (error) {
      for (const line of box.logs().split('\n')) context.diagnostic(line);
      throw error;
    } finally {
      await box.close();
    }
  });
}
