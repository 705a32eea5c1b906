// Each limit, just under and just over. A process that passes its cap on memory or on CPU time is killed.

import assert from 'node:assert/strict';
import { truncateSync } from 'node:fs';
import { test } from 'node:test';
import { onPath, until } from '../support/browser.js';
import { mcpClient } from '../support/mcp-client.js';
import { World, numbered } from '../support/world.js';

const MIB = 1 << 20;

async function capped(t, megabytes) {
  const world = await World.create(t);
  if (onPath('prlimit')) world.behind(`prlimit --data=${megabytes * MIB} --cpu=120`);
  return { world, repo: world.repo({ 'a.txt': 'old\n', 'big.txt': 'small\n' }).write({ 'a.txt': 'new\n' }) };
}

const additions = async (world, ...what) => (await world.session('review', (await world.open(...what)).sessionId)).files.at(-1).additions;

test('a request of 16 MiB, and a walk of 2,000 steps', async (t) => {
  const { world, repo } = await capped(t, 256);
  await world.serve();
  const start = (count) => JSON.stringify({ action: 'start', steps: Array(count).fill({ file: repo.file('a.txt') }) });
  const { steps, sessionId } = await world.walk(start(2000).padEnd(16 * MIB));
  assert.equal(steps, 2000);
  for (const [body, limit] of [[start(1).padEnd(16 * MIB + 1), /at most 16 MiB/], [start(2001), /at most 2,000 steps/]]) {
    const { status, error } = await world.walk(body);
    assert.match(`${status} ${error}`, new RegExp(`^413 .*${limit.source}`));
  }
  assert.deepEqual((await world.session('list')).map((session) => session.sessionId), [sessionId]);
});

test('a comment of 64 KiB', async (t) => {
  const { world } = await capped(t, 256);
  const window = await world.review();
  await window.sees('+ new');
  const add = (bytes) => ['session', 'comment', 'add', '--file', 'a.txt', '--new-line', 1, '--summary', 'x'.repeat(bytes)];
  assert.match(await world.fails(add(65_537)), /at most 64 KiB/);
  await window.enter('c', 'y'.repeat(65_537));
  assert.match(await window.page.locator('.docent-refused').textContent(), /at most 64 KiB/);
  await window.press('Backspace', 'Enter');
  await world.json(add(65_536));
  await until(async () => (await world.session('comment', 'list')).length === 2);
});

test('a file over 128 MiB is listed, and never read into memory', async (t) => {
  const { world, repo } = await capped(t, 256);
  repo.write({ 'huge.txt': '' });
  for (const name of ['big.txt', 'huge.txt']) truncateSync(repo.file(name), 128 * MIB + 1);
  await (await world.review()).sees('+ new', /big\.txt[^]*limit of 128 MiB[^]*huge\.txt[^]*limit of 128 MiB/);
});

test('a file of 128 MiB is shown', async (t) => {
  const { world, repo } = await capped(t, 1024);
  truncateSync(repo.write({ 'new.txt': numbered('text', 2000) }).file('new.txt'), 128 * MIB);
  assert.equal(await additions(world, []), 2001);
});

test('a patch of 256 MiB', async (t) => {
  const { world, repo } = await capped(t, 1280);
  const input = Buffer.alloc(256 * MIB + 1, 'x');
  input.write('--- a/x\n+++ b/x\n@@ -0,0 +1,4 @@\n+');
  for (const quarter of [1, 2, 3]) input.write('\n+', quarter * 64 * MIB);
  truncateSync(repo.write({ '../huge.diff': '' }).file('../huge.diff'), input.length);
  assert.match(await world.fails(['patch', '../huge.diff']), /at most 256 MiB/);
  assert.match(await world.fails(['patch'], { input }), /at most 256 MiB/);
  assert.deepEqual(await world.session('list'), []);
  assert.equal(await additions(world, ['patch'], { input: input.subarray(0, -1) }), 4);
});

test('a reply of 4 MiB over MCP', async (t) => {
  const { world, repo } = await capped(t, 256);
  repo.write({ 'under.txt': 'x'.repeat(4 * MIB - 4096), 'over.txt': 'x'.repeat(4 * MIB) });
  await world.open();
  const client = await mcpClient(world);
  t.after(() => client.close());
  const review = async (file) => (await client.callTool({ name: 'inspect', arguments: { action: 'review', file, includePatch: true } })).content[0].text;
  assert.match(await review('over.txt'), /at most 4 MiB/);
  assert.equal(JSON.parse(await review('under.txt')).review.files[0].additions, 1);
});

test('a line of 4 MiB keeps its text', async (t) => {
  const { world, repo } = await capped(t, 256);
  repo.write({ 'a.js': `let start = [${'1,\t'.repeat((4 * MIB) / 3)}theEnd];\n` });
  const window = await world.review();
  await window.sees('let start');
  await window.enter('/', 'theEnd');
  await window.sees('theEnd];');
});
