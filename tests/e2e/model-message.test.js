import assert from 'node:assert/strict';
import { chmodSync, existsSync } from 'node:fs';
import { test } from 'node:test';
import { scriptedModel } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { World, numbered } from '../support/world.js';

const HOOK = '.git/hooks/prepare-commit-msg';

test('the message is for what is staged, in the style of the log', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'old.txt': numbered('moved', 9), 'gone.txt': 'gone\n', 'kept.txt': 'kept\n' }).commit('feat(core): set the style');
  const model = await scriptedModel(t, world, '```text\nfeat: add `new`\n\nWhy.\n```\n');
  assert.match(await world.fails(['commit-message']), /nothing is staged/);
  repo.git('mv', 'old.txt', 'renamed.txt');
  repo.git('rm', 'gone.txt');
  repo.write({ 'new.txt': 'fresh\n', 'kept.txt': 'UNSTAGED\n' }).git('add', 'new.txt');
  assert.equal((await world.run(['commit-message'])).stdout, 'feat: add `new`\n\nWhy.\n');
  const { prompt } = model.requests[0];
  for (const part of ['feat(core): set the style', 'gone.txt (deleted)', 'new.txt (added)', 'renamed.txt (renamed from old.txt)', '1 + fresh']) assert.ok(prompt.includes(part), part);
  assert.doesNotMatch(prompt, /UNSTAGED/);

  const window = await Socket.window(t, world, (await world.open()).sessionId);
  assert.ok((await window.answer('CommitMessage')).Written);
  assert.equal(window.frames.map((frame) => frame.Answer?.answer.Text ?? '').join(''), 'feat: add `new`\n\nWhy.');

  model.script = (reply) => reply.say('feat: half a mess').end({ cut: true });
  const { code, stdout, stderr } = await world.run(['commit-message']);
  assert.deepEqual([code, stdout], [1, '']);
  assert.match(stderr, /half a mess[^]*cut at the limit/);
});

test('a first commit that is too big keeps its small files, and names the rest', async (t) => {
  const world = await World.create(t);
  world.repo().write({ 'big.txt': numbered('big', 5000), 'small.txt': 'small\n' }).git('add', '.');
  const model = await scriptedModel(t, world, 'Start', { context_tokens: 2000 });
  const { message, leftOut } = await world.json(['commit-message']);
  assert.deepEqual([message, leftOut.map(({ file }) => file)], ['Start', ['big.txt']]);
  assert.match(model.requests[0].prompt, /1 \+ small/);
  assert.ok(model.requests[0].prompt.length < 1500 * 2.5);
});

test('the hook fills the editor, respects -m and an earlier hook, and never blocks', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' }).write({ [HOOK]: '#!/bin/sh\necho ran >> ~/earlier\n' });
  chmodSync(repo.file(HOOK), 0o755);
  const model = await scriptedModel(t, world, 'From the model');
  await world.json(['commit-message', '--hook']);
  await world.json(['commit-message', '--hook']);
  let count = 0;
  const commit = async (args, GIT_EDITOR = 'true') => {
    repo.write({ 'a.txt': `edit ${++count}\n` });
    const { code, stderr } = await world.run(['commit', '--all', ...args], { program: 'git', env: { GIT_EDITOR } });
    assert.equal(code, 0, stderr);
    return repo.git('log', '-1', '--format=%B').trim();
  };
  assert.equal(await commit(['--verbose']), 'From the model');
  assert.match(model.requests[0].prompt, /\+ edit 1/);
  assert.equal(await commit(['-m', 'Mine']), 'Mine');
  assert.equal(await commit(['--amend']), 'Mine');
  assert.equal(model.requests.length, 1);
  model.script = (reply) => reply.refuse(400, 'No');
  assert.equal(await commit([], 'echo Typed >'), 'Typed');
  assert.equal(world.write({}).read('earlier'), 'ran\n'.repeat(4));
  repo.write({ [`${HOOK}.before-docent`]: '#!/bin/sh\necho From the earlier hook > "$1"\n' });
  assert.equal(await commit([]), 'From the earlier hook');
  assert.equal(model.requests.length, 2);
});

test('a shared hooks folder, and a hook that goes by its name, are left alone', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' });
  repo.write({ [HOOK]: '#!/bin/sh\nrun-hook "$(basename "$0")"\n' });
  assert.match(await world.fails(['commit-message', '--hook']), /goes by its own name[^]*Add this line/);
  repo.git('config', 'core.hooksPath', '.husky');
  assert.match(await world.fails(['commit-message', '--hook']), /hooksPath[^]*Add this line[^]*--fill/);
  assert.equal(existsSync(repo.file('.husky')), false);
});
