// A bare consumer, written from docs/formats.md. It says exactly what a test tells it to.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';

import { until } from './child.mjs';

const FRAME = { catalog: 2, request: 3, block: 4, done: 5 };
export const OUTCOME = { ok: 0, failed: 6 };
const ANY = 0xffffffff;

const u32 = (...words) => Buffer.from(Uint32Array.from(words).buffer);
const section = (...parts) => Buffer.concat([u32(parts.reduce((n, part) => n + part.length, 0)), ...parts]);
const string = (text) => section(Buffer.from(text));
const list = (items, encode) => Buffer.concat([u32(items.length), ...items.map(encode)]);

/**
 * A request to add `watches`, each {key, counter, pattern}, and to collect `filters`, each
 * {key, counters, patterns}.
 */
export function request({ watches = [], filters = [] }) {
  const body = section(
    u32(filters.length ? 2 : 1, 0),
    list(watches, ({ key, counter, pattern }) => section(u32(key, 1, counter, ANY), string(pattern))),
    list(filters, ({ key, counters, patterns = [] }) =>
      section(u32(key, 0), list(counters, (id) => u32(id)), list(patterns, string)),
    ),
    string(''),
  );
  const size = Math.ceil((8 + body.length) / 8) * 8;
  return Buffer.concat([u32(size, FRAME.request), body], size);
}

export class Peer {
  #chunks = [];
  closed = false;

  /** Connects to the one provider of a sandbox, and takes its greeting. */
  static async open(box) {
    const peer = new Peer();
    peer.socket = net.connect(box.path(box.runtimeDir, fs.readdirSync(box.runtimeDir)[0]));
    peer.socket.on('data', (bytes) => peer.#chunks.push(bytes));
    peer.socket.on('error', () => {}).on('close', () => (peer.closed = true));
    box.defer(() => peer.socket.destroy());
    peer.catalog = (await peer.#framesUpTo(FRAME.catalog)).at(-1);
    return peer;
  }

  /** The key of the set whose schema holds this name. */
  keyOf(name) {
    for (let at = 16; ; at += 4 + this.catalog.readUInt32LE(at)) {
      const entry = this.catalog.subarray(at + 4, at + 4 + this.catalog.readUInt32LE(at));
      if (entry.includes(string(name))) return entry.readUInt32LE(0);
    }
  }

  /** Sends a request and reads no further. */
  sendAndIgnore(fields) {
    this.socket.pause().write(request(fields));
  }

  /** Resolves to {outcome, done, rows, first}: the last is the first value of the first row. */
  async ask(fields) {
    this.socket.write(request(fields));
    const frames = await this.#framesUpTo(FRAME.done);
    const done = frames.at(-1);
    const block = frames.find((frame) => frame.readUInt32LE(4) === FRAME.block);
    const reply = { outcome: done.readUInt32LE(12), done: done.toString('latin1') };
    if (!block) return reply;
    const firstRow = 8 + block.readUInt32LE(8) + 8 * block.readUInt32LE(24);
    return { ...reply, rows: block.readUInt32LE(28), first: Number(block.readBigUInt64LE(firstRow + 16)) };
  }

  /** Reads whatever is left, and tells whether that included the end of a reply. */
  async drain() {
    this.socket.resume();
    await until(() => this.closed || this.#takeUpTo(FRAME.done), 'a reply or a hang-up');
    return !this.closed;
  }

  #takeUpTo(type) {
    const bytes = Buffer.concat(this.#chunks);
    this.#chunks = [bytes];
    const frames = [];
    for (let at = 0; at + 8 <= bytes.length && at + bytes.readUInt32LE(at) <= bytes.length; ) {
      frames.push(bytes.subarray(at, (at += bytes.readUInt32LE(at))));
      if (frames.at(-1).readUInt32LE(4) !== type) continue;
      this.#chunks = [bytes.subarray(at)];
      return frames;
    }
    return undefined;
  }

  async #framesUpTo(type) {
    const signal = AbortSignal.timeout(30_000);
    for (;;) {
      const frames = this.#takeUpTo(type);
      if (frames) return frames;
      await once(this.socket, 'data', { signal });
    }
  }
}
