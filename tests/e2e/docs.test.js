import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { tour } from '../../scripts/tour.js';
import { ROOT, World } from '../support/world.js';

test('the tour points at its code, and runs', async (t) => {
  const world = await World.create(t);
  const steps = tour();
  const window = await world.review(['walk', '-'], { cwd: ROOT, input: JSON.stringify(steps), viewport: { width: 1400, height: 1200 } });
  for (const { file, title, highlight } of steps) {
    await window.sees(title, readFileSync(join(ROOT, file), 'utf8').split('\n')[highlight[0] - 1].trim());
    await window.press('n');
  }
});

test("the README's walk runs as it is written", async (t) => {
  const world = await World.create(t);
  await world.serve();
  const window = await world.window();
  const [start, collect] = [...readFileSync(join(ROOT, 'README.md'), 'utf8').matchAll(/```sh\n(curl[^`]*)```/g)].map((block) => block[1].replace('19851', world.port));
  const shell = async (script) => JSON.parse((await world.run(['-c', script], { program: 'sh', cwd: ROOT })).stdout);
  assert.equal((await shell(start)).ok, true);
  await window.sees('1/');
  await window.enter('c', '这里有个问题');
  await window.press('q', 'Enter');
  await world.walk({ action: 'wait' });
  assert.equal((await shell(collect)).comments[0].text, '这里有个问题');
});

test('the links in the docs lead somewhere', () => {
  for (const page of ['README.md', ...readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)]) {
    for (const [, target] of readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      assert.ok(existsSync(join(ROOT, dirname(page), target)), `${page} links to ${target}`);
    }
  }
});
