// The manual holds together, and its examples work. docs/examples.mjs says how to run each.
// labels: once
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe } from 'node:test';

import { EXAMPLES } from './docs/examples.mjs';
import { root, test } from './harness.mjs';
import { blocksOf, furnish, pages, prose } from './support/manual.mjs';

const anchors = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title.toLowerCase().replace(/[^\w\- ]/g, '').replaceAll(' ', '-'),
  );

test('the README lists every page', () => {
  const readme = prose('README.md');
  assert.deepEqual(pages.slice(1).filter((page) => !readme.includes(`](${page})`)), []);
});

test('every link leads to a file and heading that exist', () => {
  const broken = [];
  for (const page of pages) {
    const text = prose(page).replace(/`[^`\n]*`/g, '');
    for (const [link, file, anchor] of text.matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      const exists = fs.existsSync(`${root}/${target}`) && (!anchor || anchors(target).includes(anchor));
      if (!exists) broken.push(`${page}: ${link.slice(1)}`);
    }
  }
  assert.deepEqual(broken, []);
});

const markOf = (page, block) => Object.keys(EXAMPLES[page] ?? {}).find((mark) => block.text.includes(mark));

test('every block is in the table of examples, which has nothing else', () => {
  const unlisted = pages.flatMap((page) => blocksOf(page).filter((block) => !markOf(page, block)));
  assert.deepEqual(unlisted.map((block) => block.place), [], 'add these to tests/e2e/docs/examples.mjs');
  for (const [page, checks] of Object.entries(EXAMPLES)) {
    const used = blocksOf(page).map((block) => markOf(page, block));
    assert.deepEqual(Object.keys(checks).filter((mark) => !used.includes(mark)), [], page);
  }
});

describe('the examples', { concurrency: 3 }, () => {
  for (const [page, checks] of Object.entries(EXAMPLES)) {
    test(`of ${page}`, async (box, context) => {
      furnish(box);
      for (const block of blocksOf(page).filter((each) => markOf(page, each))) {
        await context.test(block.place, (step) => checks[markOf(page, block)](box, block.text, step));
      }
    });
  }
});
