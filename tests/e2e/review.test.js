// The parts of a review that need a real process, browser or file watcher. The rest is in host/src/tests.

import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { TOKEN, forge } from '../support/forge.js';
import { World, numbered } from '../support/world.js';

async function edited(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 20) }).replace('a.txt', 'a 5;', 'five;');
  return { world, repo };
}

test('a hook sees the index that git is about to commit', async (t) => {
  const { world, repo } = await edited(t);
  await world.run(['daemon', 'start']);
  const docent = `'${world.binary}'`;
  repo.write({ '.git/hooks/pre-commit': `#!/bin/sh\n${docent} diff --staged --no-wait --no-open\n${docent} session review --json > ../staged.json\nexec ${docent} check --staged\n` });
  chmodSync(repo.file('.git/hooks/pre-commit'), 0o755);
  assert.throws(() => repo.git('commit', '-qam', 'Unread'));
  assert.deepEqual(JSON.parse(repo.read('../staged.json')).review.files.map(({ path }) => path), ['a.txt']);

  const window = await world.review();
  await window.sees('+ five;');
  await window.press('a');
  await until(async () => (await world.run(['check'])).code === 0);
  repo.git('commit', '-qam', 'Read');
});

test('--exit-code tells approval from any other ending', async (t) => {
  const { world } = await edited(t);
  const window = await world.review();
  await window.sees('+ five;');
  await window.enter('c', 'Why');
  for (const [key, code, opening] of [['Enter', 4, /^The reviewer asks for changes/], ['l', 3, /later/], ['a', 0, /^The reviewer approved/]]) {
    const waiting = world.start(['--no-open', '--exit-code']);
    await until(() => waiting.stderr.includes('http'));
    await window.sees('+ five;', 'Why');
    await window.press('q');
    await window.lacks('Still checking', { beside: 'for the agent' });
    await window.press(key);
    const ended = await waiting.done;
    assert.equal(ended.code, code, ended.stdout);
    assert.match(ended.stdout + ended.stderr, opening);
  }
});

test('--exit-code does not let an unapproved index be committed', async (t) => {
  const { world, repo } = await edited(t);
  repo.write({ 'staged.txt': 'unread\n' });
  repo.git('add', 'staged.txt');
  rmSync(repo.file('staged.txt'));
  const window = await world.review();
  const waiting = world.start(['--no-open', '--exit-code']);
  await until(() => waiting.stderr.includes('http'));
  await window.sees('+ five;');
  await window.press('q');
  await window.sees('1 file different in the index');
  await window.press('a');
  const ended = await waiting.done;
  assert.equal(ended.code, 4);
  assert.match(ended.stdout, /^The reviewer approved what they were shown.*unapproved versions of staged\.txt/s);
});

test('a held key and a double click stop at the summary', async (t) => {
  const { world } = await edited(t);
  const window = await world.review();
  const { keyboard, mouse } = window.page;
  await window.sees('+ five;');
  await window.enter('c', 'Why');
  await keyboard.down('q');
  await window.lacks('Still checking', { beside: 'for the agent' });
  for (let repeat = 0; repeat < 5; repeat++) await keyboard.down('q');
  await keyboard.up('q');
  const { x, y } = await window.cell('Finish, and ask');
  await mouse.move(x, y);
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  await window.press('p');
  await window.enter('R', 'Still here');
  await window.sees('Still here');
  assert.equal((await world.session('get')).finished, false);
});

test('a run that fails in one folder stays in view when it passes in another', async (t) => {
  const { world, repo } = await edited(t);
  repo.write({ 'web/ok': '' });
  mkdirSync(repo.file('api'));
  const window = await world.review();
  for (const folder of ['api', 'web']) await world.run(['run', '--', 'test', '-e', 'ok'], { cwd: repo.file(folder) });
  await window.sees('api/: test -e ok: failed');
  assert.deepEqual((await world.session('runs')).map(({ folder, exitCode }) => [folder, exitCode]).sort(), [['api', 1], ['web', 0]]);
});

test('a window follows a folder that is cloned afresh, and its rounds go on', async (t) => {
  const { world, repo } = await edited(t);
  const window = await world.review();
  await window.sees('+ five;');
  renameSync(repo.path, `${repo.path}-old`);
  await world.run(['clone', '--quiet', `${repo.path}-old`, repo.path], { program: 'git', cwd: world.folder });
  for (const [from, to] of [['a 7;', 'seven;'], ['a 8;', 'eight;']]) {
    repo.replace('a.txt', from, to);
    await window.sees(`+ ${to}`);
  }
  await window.press('q');
  await window.sees('Sent');
  repo.replace('a.txt', 'a 18;', 'eighteen;');
  await world.open();
  assert.doesNotMatch(await window.sees('since the last round', '+ eighteen;'), /\+ seven/);
});

test('a pull request has rounds, through a rebase and a forced push', async (t) => {
  const world = await World.create(t);
  const [repo, theirs, site] = [world.repo({ 'mine.txt': 'mine\n' }), world.repo({ 'a.txt': numbered('a', 30) }, 'theirs'), await forge(t, world)];
  repo.git('remote', 'add', 'origin', `${site.url}/theirs.git`);
  await world.json(['repo', 'authorize'], { input: TOKEN });
  const push = (from, to) => {
    theirs.replace('a.txt', from, to).commit().git('update-ref', 'refs/pull/7/head', 'topic');
    theirs.git('switch', '-q', 'main');
  };
  theirs.git('switch', '-qc', 'topic');
  push('a 5;', 'five;');
  const window = await world.review(['pr', '7']);
  await window.sees('+ five;');
  await window.press('q');
  await window.sees('Sent');

  theirs.replace('a.txt', 'a 15;', 'upstream;').commit().git('rebase', '-q', 'main', 'topic');
  push('a 25;', 'later;');
  await world.open(['pr', '7']);
  assert.doesNotMatch(await window.sees('since the last round', '+ later;'), /five|upstream/);
});
