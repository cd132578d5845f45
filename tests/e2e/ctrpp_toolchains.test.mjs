// What ctrpp makes of other projects' manifests, through each compiler that is installed.
// labels: once
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { manifest, needs, needsSharedManifests, root, sharedManifests, test } from './harness.mjs';
import { hostileText } from './support/hostile.mjs';

const MINGW = 'x86_64-w64-mingw32';
const STRICT = ['-Wall', '-Wextra', '-Wpedantic', '-Wshadow', '-Werror'];

/** Generates NAME.h, NAME.rc and NAME.c for each, with a prefix of its own. */
async function generateAll(box) {
  const files = fs.readdirSync(sharedManifests).filter((file) => file.endsWith('.man'));
  const all = [];
  for (const file of files) {
    const name = path.parse(file).name.replaceAll('-', '_');
    const outputs = ['-o', `${name}.h`, '-rc', `${name}.rc`, '-skeleton', `${name}.c`];
    await box.ok(['ctrpp', '-prefix', name, ...outputs, path.join(sharedManifests, file)]);
    all.push({ name, isKernel: box.read(`${name}.h`).includes('pcw.h') });
  }
  assert.ok(all.some((each) => each.isKernel) && all.some((each) => !each.isKernel));
  return all;
}

/** A source that includes a header. Different manifests may give one symbol different ids. */
function including(box, name) {
  const macros = [...box.read(`${name}.h`).matchAll(/^#define (\w+) \(/gm)];
  return `#include "${name}.h"\n${macros.map(([, macro]) => `#undef ${macro}\n`).join('')}`;
}

// A skeleton includes the header, and in kernel mode defines the structs first.
for (const [program, ...language] of [['cc', '-std=c11'], ['c++', '-xc++', '-std=c++11']]) {
  test(`every header and skeleton compiles with ${program}`, { ...needs(program), ...needsSharedManifests }, async (box) => {
    const sources = (await generateAll(box)).map(({ name }) => `${name}.c`);
    const flags = ['-fsyntax-only', '-DCTRPP_VERIFY_COUNTER_SIZES=1', '-I', `${root}/host/include`];
    await box.ok([...STRICT, ...language, ...flags, ...sources], { program, timeout: 120_000 });
  });
}

async function writeTwoSources(box) {
  const users = (await generateAll(box)).filter(({ isKernel }) => !isKernel);
  const includes = users.map(({ name }) => including(box, name)).join('');
  const calls = users.map(({ name }) => `${name}CounterCleanup();`).join('');
  box.write({
    'main.c': `${includes}void other(void);\nint main(void) { ${calls} other(); return 0; }\n`,
    'other.c': `${includes}void other(void) { ${calls} }\n`,
    'other.cc': `${includes}extern "C" void other(void) { ${calls} }\n`,
  });
}

test('the headers link from a C and a C++ file', { ...needs('c++'), ...needsSharedManifests }, async (box) => {
  await writeTwoSources(box);
  await box.ok(['-c', '-I', `${root}/host/include`, 'main.c'], { program: 'cc' });
  await box.ok([], { program: await box.compile(['other.cc', 'main.o']) });
});

for (const [compiler, other] of [[`${MINGW}-gcc`, 'other.c'], [`${MINGW}-g++`, 'other.cc']]) {
  test(`the headers link against Windows' own with ${compiler}`, { ...needs(compiler, `${MINGW}-gcc`), ...needsSharedManifests }, async (box) => {
    await writeTwoSources(box);
    const args = [...STRICT, '-DWIN32_LEAN_AND_MEAN', 'main.c', other, '-ladvapi32', '-o', 'main.exe'];
    await box.ok(args, { program: `${MINGW}-gcc`, timeout: 120_000 });
  });
}

const resourceCompilers = {
  'llvm-rc': (file) => ['-no-preprocess', '-fo', 'out.res', file],
  [`${MINGW}-windres`]: (file) => ['-O', 'res', '-o', 'out.res', file],
};

for (const [program, argumentsFor] of Object.entries(resourceCompilers)) {
  test(`${program} compiles every resource script`, { ...needs(program), ...needsSharedManifests }, async (box) => {
    for (const { name } of await generateAll(box)) await box.ok(argumentsFor(`${name}.rc`), { program });
  });

  test(`${program} gets hostile text back unchanged`, needs(program), async (box) => {
    box.write('app.man', manifest([{ name: 'App', counters: [hostileText] }]));
    await box.ok(['ctrpp', '-rc', 'app.rc', 'app.man']);
    await box.ok(argumentsFor('app.rc'), { program });
    const counted = Buffer.from(String.fromCharCode(hostileText.length) + hostileText, 'utf16le');
    assert.ok(fs.readFileSync(box.path('out.res')).includes(counted));
  });
}
