// A process that a test started, and waiting on conditions.
import { spawn } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** How long a wait lasts, in milliseconds, before it fails: enough for a loaded machine. */
export const PATIENCE = 30_000;

const SANITIZER_REPORT = /(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+:\d+: runtime error: /;

/**
 * Polls until `condition` returns something true, and returns that. A condition that throws is
 * tried again, so it may assert; the last error is the one reported.
 */
export async function until(condition, what = String(condition), timeout = PATIENCE) {
  const deadline = performance.now() + timeout;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    let reason = '';
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      reason = `\n${error.message}`;
    }
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}${reason}`);
    await sleep(pause);
  }
}

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export class Child {
  stdout = '';
  stderr = '';
  /** {status, signal, stdout, stderr}, once the process has ended. */
  result;
  #ended;

  constructor(program, args, { input, ...options }) {
    this.command = [path.basename(program), ...args].join(' ');
    this.process = spawn(program, args.map(String), options);
    this.pid = this.process.pid;
    running.add(this);
    for (const name of ['stdout', 'stderr']) {
      this.process[name]?.setEncoding('utf8').on('data', (text) => (this[name] += text));
    }
    this.process.stdin?.on('error', () => {}); // it may end without reading
    if (input !== undefined) this.process.stdin?.end(input);
    this.process.on('error', (error) => (this.stderr += `${error.message}\n`));
    this.#ended = new Promise((resolve) => {
      this.process.on('close', (status, signal) => {
        running.delete(this);
        this.result = { status, signal, stdout: this.stdout, stderr: this.stderr };
        resolve(true);
      });
    });
  }

  /** Sends a signal, unless the process has ended. */
  kill(signal = 'SIGTERM') {
    if (this.pid) this.process.kill(signal);
  }

  /** Writes to standard input. */
  send(text) {
    this.process.stdin.write(text);
  }

  /**
   * Waits until standard output or error has `count` matches of a RegExp, and returns the last of
   * those. Fails as soon as the process ends without them.
   */
  async waitFor(pattern, { count = 1, timeout = PATIENCE } = {}) {
    const everywhere = new RegExp(pattern, pattern.flags.replace('g', '') + 'g');
    const find = () => [...`${this.stdout}\n${this.stderr}`.matchAll(everywhere)][count - 1];
    await until(() => find() || this.result, `${pattern} from ${this.command}`, timeout);
    if (!find()) throw new Error(`${this.command} ended without ${pattern}\n${this.stderr}`);
    return find();
  }

  /** Waits for the process to end and returns `result`. */
  async exit(timeout = PATIENCE) {
    if (!(await this.#endsWithin(timeout))) throw new Error(`${this.command} did not end`);
    return this.result;
  }

  /** Sends a signal and waits for the end. */
  stop(signal = 'SIGTERM') {
    this.kill(signal);
    return this.exit();
  }

  /** Ends the process whatever state it is in; gently at first, so that leaks are reported. */
  async end() {
    this.kill('SIGCONT');
    this.kill('SIGTERM');
    if (await this.#endsWithin(10_000)) return;
    this.kill('SIGKILL');
    this.process.stdio.forEach((stream) => stream?.destroy()); // a grandchild may hold them
    await this.#ended;
  }

  assertNoSanitizerReport() {
    if (SANITIZER_REPORT.test(this.stderr)) {
      throw new Error(`sanitizer report from ${this.command}\n${this.stderr.slice(-20_000)}`);
    }
  }

  #endsWithin(timeout) {
    let timer;
    const expiry = new Promise((resolve) => (timer = setTimeout(resolve, timeout, false)));
    return Promise.race([this.#ended, expiry]).finally(() => clearTimeout(timer));
  }
}
