// Repositories and settings that are out of the ordinary.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { onPath, until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

async function files(world, args, options) {
  const { files } = await world.session('review', (await world.open(args, options)).sessionId);
  return files.map(({ path, status, additions, deletions }) => `${path} ${status} +${additions} -${deletions}`);
}

/** Has every git that docent runs noted. Returns a function that takes the notes. */
function watchGit(world) {
  const log = world.write({ 'bin/git': `#!/bin/sh\necho "$@" >> ${world.folder}/gits\nexec ${onPath('git')} "$@"\n` }).file('gits');
  chmodSync(`${world.folder}/bin/git`, 0o755);
  world.env = { ...world.env, PATH: `${world.folder}/bin:${world.env.PATH}` };
  return () => {
    const lines = readFileSync(log, 'utf8').split('\n').filter(Boolean);
    writeFileSync(log, '');
    return lines;
  };
}

test('untracked files stay out where git is set to hide them, and that is said', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ '.rc': '1\n' }).write({ '.rc': '2\n', 'Documents/diary.txt': 'dear_diary\n' });
  repo.git('config', 'status.showUntrackedFiles', 'no');
  const window = await world.review();
  assert.doesNotMatch(await window.sees('Untracked files are not shown', '+ 2'), /diary/);
  assert.match((await world.run(['check'])).stdout, /Untracked files are not shown/);
  assert.deepEqual((await world.json(['index', 'search', 'dear_diary'])).places, []);
  repo.git('add', 'Documents');
  await window.sees('dear_diary');
  repo.write({ 'Documents/diary.txt': 'later\n' });
  await window.sees('+ later');
  await window.press('q');
  await window.lacks('Still checking', { beside: ['Summary', 'status.showUntrackedFiles'] });
  await window.press('a');
  assert.match((await world.session('wait')).warning, /Untracked files are not shown/);
  assert.equal(JSON.parse((await world.run(['check', '--json'])).stdout).untrackedHidden, true);
});

test("safe.directory holds when it is in the caller's environment, and a refusal is no 'unchanged'", { skip: process.getuid() !== 0 && 'only root can give a folder away' }, async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' }).write({ 'a.txt': 'b\n' });
  execFileSync('chown', ['-R', '65534', repo.path]);
  const [env, input] = [{ GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'safe.directory', GIT_CONFIG_VALUE_0: '*' }, '[{"file":"a.txt"}]'];
  assert.match(await world.fails(['--no-wait', 'walk', '-'], { input }), /dubious ownership/);
  assert.deepEqual(await files(world, ['walk', '-'], { input, env }), ['a.txt modified +1 -1']);
  await world.json(['daemon', 'restart', '--yes'], { env });
  const { sessionId } = await world.walk({ action: 'start', steps: [{ file: repo.file('a.txt') }] });
  assert.equal((await world.session('review', sessionId)).files[0].additions, 1);
});

test('files in commits, a range of commits, a merge base and a bare repository', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n', 'b.txt': 'a\nb\n' });
  repo.git('checkout', '-qb', 'topic');
  repo.write({ 'one.txt': '1\n' }).commit('The first').write({ 'two.txt': '2\n' }).commit('The second').git('checkout', '-q', 'main');
  repo.write({ 'main.txt': 'm\n' }).commit().git('clone', '-q', '--bare', '.', '../bare.git');
  repo.write({ 'a.txt': 'edited\n' });
  const topic = ['one.txt added +1 -0', 'two.txt added +1 -0'];
  for (const cwd of [repo.path, `${world.folder}/bare.git`]) {
    assert.deepEqual(await files(world, ['diff', 'main:a.txt', 'topic:b.txt'], { cwd }), ['topic:b.txt modified +1 -0']);
    assert.deepEqual(await files(world, ['diff', '--merge-base', 'main', 'topic'], { cwd }), topic);
    assert.deepEqual(await files(world, ['show', 'main..topic'], { cwd }), topic);
  }
  assert.deepEqual(await files(world, ['diff', 'main:a.txt', 'a.txt']), ['a.txt modified +1 -1']);
  repo.write({ 'sub/.keep': '' });
  assert.deepEqual(await files(world, ['diff', 'main:../a.txt', 'main:../b.txt'], { cwd: repo.file('sub') }), ['main:../b.txt modified +1 -0']);
  repo.git('clean', '-qfd');
  assert.deepEqual(await files(world, ['diff', '--merge-base', 'topic']), ['a.txt modified +1 -1', 'main.txt added +1 -0']);
  assert.match(await world.fails(['show', 'topic..topic']), /has no commits/);

  const bare = { cwd: `${world.folder}/bare.git` };
  for (const args of [['--no-wait'], ['diff', 'main'], ['check']]) assert.match(await world.fails(args, bare), /has no working tree/);
  const window = await world.review(['show', 'main..topic'], bare);
  await window.sees(/The first[^]*The second[^]*\+ 1/);
  await window.click('+ 1');
  await window.enter('c', 'In a bare one');
  await window.press('q', 'Enter');
  const tip = repo.git('rev-parse', 'topic').slice(0, 12);
  assert.match((await world.run(['session', 'wait', window.sessionId])).stdout, new RegExp(`one\\.txt:1\\n\\n_new side, in commit ${tip}`));
  assert.match((await world.run(['comments', '--all'], bare)).stdout, new RegExp(`commit ${tip}[^]*In a bare one`));
});

test('a comment on two past commits names the one that its line is in', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': '1\n' }).write({ 'a.txt': '2\n' }).commit().write({ 'a.txt': '0\n2\n' }).commit();
  const [old, next] = ['HEAD~2', 'HEAD~1'].map((name) => repo.git('rev-parse', name).trim());
  await world.open(['diff', 'HEAD~2', 'HEAD~1']);
  for (const side of ['--old-line', '--new-line']) await world.session('comment', 'add', '--file', 'a.txt', side, 1, '--summary', 'Why');
  const places = (comments) => comments.map(({ line, commit, writtenOn }) => [line, commit, writtenOn]);
  assert.deepEqual(places(await world.session('comment', 'list')), [[1, old, undefined], [1, next, undefined]]);
  assert.deepEqual(places((await world.json(['comments', '--all'])).comments), [[1, undefined, old], [2, undefined, next]]);
});

test('a path that git no longer tracks comes once', async (t) => {
  const world = await World.create(t);
  world.repo({ 'edited.txt': 'a\n', 'same.txt': 's\n' }).git('rm', '-q', '--cached', 'edited.txt', 'same.txt');
  world.write({ 'repo/edited.txt': 'b\n' });
  assert.deepEqual(await files(world, ['diff', 'HEAD']), ['edited.txt modified +1 -1', 'same.txt deleted +0 -1']);
  assert.deepEqual((await world.json(['repo', 'status'])).changes.map(({ file }) => file), ['edited.txt', 'same.txt']);
});

test('the files of a walk share their gits', async (t) => {
  const world = await World.create(t);
  const names = Array.from({ length: 60 }, (_, index) => `f${index}.txt`);
  const repo = world.repo(Object.fromEntries(names.map((name) => [name, numbered(name, 9)])));
  for (const name of names) repo.replace(name, ' 5;', ' five;');
  repo.git('mv', 'f0.txt', 'moved.txt');
  const takeGits = watchGit(world);
  await world.open(['walk', '-'], { input: JSON.stringify(['moved.txt', ...names].map((file) => ({ file }))) });
  takeGits();
  const [{ files }] = await world.session('list');
  assert.deepEqual(files.slice(0, 3).map(({ status, additions }) => [status, additions]), [['renamed', 1], ['deleted', 0], ['modified', 1]]);
  assert.ok(takeGits().filter((line) => line.includes('--patch')).length < 10);
});

test('a build that writes ignored files among the sources sets off no listing', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ '.gitignore': '*.o\n', 'src/a.c': 'a\n', 'src/kept.o': 'k\n' });
  repo.git('add', '--force', 'src/kept.o');
  repo.commit().write({ 'src/a.c': 'b\n' });
  const takeGits = watchGit(world);
  const window = await world.review();
  await window.sees('+ b');
  await until(() => takeGits().some((line) => line.includes('--ignored')));
  const started = Date.now();
  for (let count = 0; count < 100; count++) {
    repo.write({ [`src/${count}.o`]: 'built\n' });
    await pause(20);
  }
  // The window also looks by itself, at most once a second.
  const gits = takeGits();
  assert.ok(gits.filter((line) => line.includes('--unmerged')).length <= 5 + (Date.now() - started) / 1000, gits.join('\n'));
  repo.write({ 'src/kept.o': 'tracked\n' });
  await window.sees('+ tracked');
  repo.write({ '.gitignore': '*.o\n!7.o\n' });
  await window.sees('7.o', '+ built');
});
