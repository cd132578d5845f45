// The manual holds together.
// labels: once
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { root } from './harness.mjs';

const pages = fs.readdirSync(`${root}/docs`).filter((name) => name.endsWith('.md'));
const prose = (file) => fs.readFileSync(file, 'utf8').replace(/^ *```[^]*?^ *```/gm, '');

const anchors = (file) =>
  [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title.toLowerCase().replace(/[^\w\- ]/g, '').replaceAll(' ', '-'),
  );

test('the README lists every page', () => {
  const readme = prose(`${root}/README.md`);
  assert.deepEqual(pages.filter((name) => !readme.includes(`](docs/${name})`)), []);
});

test('every link leads to a file and heading that exist', () => {
  const broken = [];
  for (const page of ['README.md', ...pages.map((name) => `docs/${name}`)]) {
    const from = path.join(root, page);
    const text = prose(from).replace(/`[^`\n]*`/g, '');
    for (const [link, file, anchor] of text.matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.resolve(path.dirname(from), file) : from;
      const exists = fs.existsSync(target) && (!anchor || anchors(target).includes(anchor));
      if (!exists) broken.push(`${page}: ${link.slice(1)}`);
    }
  }
  assert.deepEqual(broken, []);
});
