// Reads the manual's examples, and runs them in a sandbox.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { buildDir, perflua, root, sanitizerFlags, until } from '../harness.mjs';

export const pages = [
  'README.md',
  ...fs.readdirSync(`${root}/docs`).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`),
];

const FENCED = /^( *)```(\w*)\n([^]*?)^ *```/gm;
export const read = (file) => fs.readFileSync(`${root}/${file}`, 'utf8');
export const prose = (page) => read(page).replace(FENCED, '');

/** A page's fenced blocks, as {place, text}. */
export function blocksOf(page) {
  const source = read(page);
  return [...source.matchAll(FENCED)].map(({ 1: indent, 3: text, index }) => ({
    place: `${page}:${source.slice(0, index).split('\n').length}`,
    text: text.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

/** Makes each of the replacements {old: new}. The old text must be there. */
export function rewrite(text, replacements = {}) {
  for (const [old, replacement] of Object.entries(replacements)) {
    assert.ok(text.includes(old), `the example no longer has ${old}`);
    text = text.replaceAll(old, () => replacement);
  }
  return text;
}

const REAL_SYSTEM = /\bsudo\b|(^|[\s"'=:])\/(dev|etc|lib|opt|root|run|usr|var)\b|\b(6379|8080|8125|9184|9200)\b/;

/** As rewrite, for what is about to run: nothing may be left that reaches outside the sandbox. */
export function confine(box, text, replacements) {
  text = rewrite(text, replacements);
  assert.doesNotMatch(text.replaceAll(box.dir, ''), REAL_SYSTEM);
  return text;
}

/** Makes the sandbox look like a checkout on a machine where perflua is installed. */
export function furnish(box) {
  fs.mkdirSync(box.path('bin'));
  fs.symlinkSync(perflua, box.path('bin/perflua'));
  for (const name of ['host', 'manifests', 'scripts']) fs.symlinkSync(`${root}/${name}`, box.path(name));
  // Through links, since $(pkg-config ...) would split a checkout's path at a space.
  fs.symlinkSync(buildDir, box.path('bin/lib'));
  box.write('bin/perflua.pc', `includedir=${box.path('host/include')}\nlibdir=${box.path('bin/lib')}
Name: perflua\nDescription: the build under test\nVersion: 0
Cflags: -I\${includedir} ${sanitizerFlags.join(' ')}
Libs: -L\${libdir} -Wl,-rpath,\${libdir} -lperflua\n`);
  box.env.PATH = `${box.path('bin')}:${box.env.PATH}`;
  box.env.PKG_CONFIG_PATH = box.path('bin');
}

/** The commands of a shell block, or of a transcript, where each has the output that is shown. */
function commandsOf(text) {
  text = text.replace(/\\\n\s*/g, '');
  const parts = text.startsWith('$ ') ? text.split(/^\$ /m).slice(1) : text.trim().split('\n');
  return parts.map((part) => {
    const [line, ...shown] = part.split('\n');
    return { line: line.replace(/ +# .*/, '').trim(), shown: shown.join('\n') };
  });
}

/** Text without what differs from run to run: numbers, and the padding that lines them up. */
export const shapeOf = (text) => text.replace(/\d+(\.\d+)?/g, '0').replace(/[ \t]+/g, ' ').trim();

const publishes = (box, child) => async () => {
  const [provider] = JSON.parse((await box.ok(['status', '--json', '--host', child.pid])).stdout);
  return provider.sets.length;
};

// Commands that go on until they are stopped, and how to tell that one is working.
const ENDLESS = [
  [/perflua serve /, (box, child) => child.waitFor(/Serving on/)],
  [/perflua run /, (box, child) => child.waitFor(/is running/)],
  [/perflua typeperf (?!.*-(q|sc))/, (box, child) => child.waitFor(/^"[\d/ :.]+",".*"$/m)],
  [/^\.\/\w+$/, (box, child) => until(publishes(box, child), `${child.command} to publish`)],
];

/**
 * Runs each command with sh, and returns all that they print. Each must exit with `status`, or keep
 * running, and what a transcript shows must have the shape of what is printed.
 */
export async function shell(box, text, { replace, status = 0, compare = shapeOf } = {}) {
  let output = '';
  let background;
  for (const { line, shown } of commandsOf(confine(box, text, replace))) {
    if (line === 'kill $!') {
      await background.stop();
      continue;
    }
    const command = line.replace(/ &$/, '');
    const [, isWorking] = ENDLESS.find(([pattern]) => pattern.test(command)) ?? [];
    const child = box.start(['-c', `exec env ${command}`], { program: 'sh', input: '' });
    if (isWorking) await isWorking(box, child);
    else assert.equal((await child.exit(120_000)).status, status, `${line}\n${child.stdout}${child.stderr}`);
    if (command !== line) background = child;
    if (shown) assert.equal(compare(child.stdout || child.stderr), compare(shown), line);
    output += child.stdout;
  }
  return output;
}

/** Runs `script` under perflua test. `steps` is Lua that sees `test` and `host`. */
export async function underTest(box, manifest, script, steps) {
  box.write({
    'example/example.lua': script,
    'example/example_test.lua': `local test = require "perf.test"
      test.case("the example", function()
        local host = test.host{ "../${manifest}", "example.lua" }
        ${steps}
      end)`,
  });
  await box.ok(['test', 'example']);
}
