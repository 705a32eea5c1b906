// One whole round in a browser, and the commands that print for themselves. The rest is in host/src/tests.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World, numbered } from '../support/world.js';

/** What `docent check` says is left, as text. */
async function left(world) {
  const { code, stdout } = await world.run(['check', '--json']);
  const { files } = JSON.parse(stdout);
  assert.equal(code, files.length ? 1 : 0);
  return files.map(({ path, unapproved }) => [path, ...unapproved.map(({ side, start, end }) => `${side}:${start}-${end}`)].join(' ')).join(', ');
}

test('the whole story: a walk, comments, a fix, a false claim and a third edit', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 60), 'b.txt': numbered('b', 20), 'c.txt': numbered('c', 20) });
  repo.replace('a.txt', 'a 10;', 'ten;').replace('a.txt', 'a 40;', 'forty;').replace('b.txt', 'b 5;', 'five;');
  const window = await world.review(['walk', '-'], { input: '[{"file":"a.txt","start":9,"end":11},{"file":"a.txt","start":39,"end":41}]' });
  assert.deepEqual(await world.walk({ action: 'coverage' }), { status: 200, ok: true, changedLines: 6, coveredLines: 4, omitted: [{ file: 'b.txt', start: 5, end: 5 }] });
  await window.sees('covers 66%', '6 left');
  // A step can be approved once its diff has come.
  await window.press('d');
  await window.sees('+ ten;');
  await window.press('d');
  for (const [comment, next] of [['Shout it', 'forty'], ['Spell it in digits', '✓ approved']]) {
    await window.enter('c', comment);
    await window.press('a');
    await window.sees(next);
  }
  await window.press('m');
  await window.cursorOn('five;');
  await window.press('o');
  await window.sees('a.txt:39-41', 'covers 66%', '2 left');
  await window.press('q');
  await window.sees(/left out 2 of 6 changed lines +b\.txt \(2\)/);
  await window.press('Enter');
  const [fixed, claimed] = (await world.walk({ action: 'wait' })).comments.map(({ id }) => id);
  assert.equal(await left(world), 'b.txt old:5-5 new:5-5');

  repo.replace('a.txt', 'ten;', 'TEN;').replace('c.txt', 'c 7;', 'slipped in;');
  for (const id of [fixed, claimed]) await world.session('comment', 'resolve', id, '--summary', 'Fixed as asked');
  assert.deepEqual(await world.json(['session', 'receipts']), {
    receipts: [
      { commentId: fixed, state: 'changed', patch: '--- a/a.txt\n+++ b/a.txt\n@@ -10 +10 @@\n-ten;\n+TEN;\n' },
      { commentId: claimed, state: 'untouched' },
    ],
    unrequested: [{ filePath: 'c.txt', start: 7, end: 7 }],
  });
  assert.equal(await left(world), 'a.txt new:10-10, b.txt old:5-5 new:5-5, c.txt old:7-7 new:7-7');

  await world.session('reload', '--', 'diff', 'HEAD');
  const round = await window.sees('since the last round', '1 resolved with an edit · 1 resolved with no edit · 1 edit that you did not ask for', '- ten;', '+ TEN;', 'but this code is the same');
  // The walk left b.txt out, so it is still to be read.
  assert.match(round, /b\.txt/);
  assert.doesNotMatch(round, /\+ forty/);
  await window.press('T');
  await window.sees(/changed[^]*Shout it[^]*Fixed as asked[^]*\+TEN;[^]*untouched[^]*not asked for +c\.txt:7/);
  await window.press('a');
  await window.sees('No edit was made near it');
  await window.press('x');
  await window.sees('accepted', '+slipped in;');
  await window.press('Enter');
  await window.cursorOn('slipped in');
  await window.press('L');
  await window.sees('repo HEAD', 'b.txt');
  await window.press('q', 'Enter');
  assert.deepEqual((await world.session('wait')).comments.map(({ summary }) => summary), ['Spell it in digits', 'Fixed as asked']);
  assert.deepEqual(await world.json(['session', 'receipts']), { receipts: [{ commentId: claimed, state: 'open' }], unrequested: [] });
});

test('with no model, docent review prints the flags and says how to set one up', async (t) => {
  const world = await World.create(t);
  world.repo({ '.github/workflows/ci.yml': '- run: cargo test\n' }).write({ '.github/workflows/ci.yml': '- run: cargo test\n  continue-on-error: true\n' });
  const { stdout, stderr } = await world.run(['review']);
  assert.match(stdout + stderr, /ci\.yml:2 +ci-weakened[^]*\[model\]/);
});

test('a run passes through, is shown, and goes stale with an edit but not a commit', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'old\n' }).write({ 'a.txt': 'new\n' });
  const script = 'cat; echo "parent $PPID" >&2; exit 7';
  const running = world.start(['run', '--', 'sh', '-c', script], { input: 'from stdin\n' });
  assert.deepEqual(await running.done, { code: 7, stdout: 'from stdin\n', stderr: `parent ${running.child.pid}\n` });
  const window = await world.review();
  await window.sees(': failed');
  await window.press('T');
  await window.sees('exit 7', 'from stdin');
  assert.equal((await world.run(['run', 'true'])).code, 0);
  await window.sees(/passed +true/);
  repo.commit();
  assert.deepEqual((await world.session('runs')).map(({ exitCode, stale }) => [exitCode, stale]), [[0, false], [7, false]]);
  repo.write({ 'b.txt': 'an edit\n' });
  await window.sees(/stale, had passed +true/);
  assert.equal((await world.run(['run', '--', 'no-such-program'])).code, 127);
});
