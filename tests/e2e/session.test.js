// The session commands where a real process or window matters. The rest is in api.rs and sessions.rs, in host/src/tests.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World, numbered } from '../support/world.js';

async function opened(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 100), 'gone.txt': 'bye\n', 'old.txt': numbered('same', 9), 'src/keep': '' });
  repo.git('mv', 'old.txt', 'renamed.txt');
  repo.git('rm', '-q', 'gone.txt');
  repo.replace('a.txt', 'a 2;', 'two 😀 words;').replace('a.txt', 'a 50;\n', '').write({ 'new.txt': 'n1\nn2\n' });
  return { world, repo, ...(await world.open(['diff', 'HEAD'])) };
}

/** Asserts that `found` has the keys of `wanted`, with those values. */
function has(found, wanted) {
  assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((key) => [key, found[key]])), wanted);
}

const add = (world, line, summary, ...more) => world.session('comment', 'add', '--file', 'a.txt', '--new-line', line, '--summary', summary, ...more);

test('every failure exits 1, and with --json says so on stdout too', async (t) => {
  const { world, sessionId } = await opened(t);
  for (const [command, message] of [
    ['get nope', /no session "nope"/],
    [`get ${sessionId} --repo .`, /not both/],
    ['dance', /unrecognized subcommand/],
    ['navigate --file a.txt --hunk 3', /no hunk 3/],
    ['comment add --file a.txt --new-line 1 --summary=', /summary is empty/],
    ['reload diff', /after `--`/],
    ['reload -- diff nope', /no revision/],
  ]) {
    const { code, stdout, stderr } = await world.run(['session', ...command.replace(/( -- .*)?$/, ' --json$1').split(' ')]);
    assert.equal(code, 1, command);
    assert.match(stderr, /^docent: /);
    assert.match(JSON.parse(stdout).error.message, message);
    assert.ok(JSON.parse(stdout).error.kind);
  }
  await world.run(['daemon', 'stop']);
  assert.deepEqual(await world.session('list'), []);
  assert.match(await world.fails(['session', 'context']), /Open a review.*sandbox/);
  has(await world.json(['daemon', 'status']), { daemon: null, running: false, direction: null, attachedSessions: null });
});

test('reload keeps the id, the window, the comments and the watching', async (t) => {
  const { world, repo, url, sessionId } = await opened(t);
  const window = await world.window(url);
  await add(world, 2, 'Kept');
  has(await world.session('reload', '--', 'show', 'HEAD', '--', 'gone.txt'), { sessionId, inputKind: 'show', title: 'repo show HEAD', fileCount: 1, selectedFilePath: 'gone.txt', selectedHunkIndex: 0 });
  await window.sees('repo show HEAD', '+ bye');
  assert.deepEqual([(await world.session('comment', 'list')).length, (await world.session('comment', 'list', '--everywhere')).length], [0, 1]);
  const other = world.repo({ 'o.txt': 'o\n' }, 'other');
  has(await world.session('reload', '--session-path', repo.path, '--source', other.path, '--', 'diff'), { sourceLabel: other.path, fileCount: 0, selectedFilePath: undefined });
  other.write({ 'o.txt': 'watched\n' });
  await window.sees('+ watched');
  has((await world.json(['session', 'reload', sessionId, '--', 'diff'], { cwd: world.folder })).result, { title: 'repo working tree' });
  await window.sees('Kept');
  await world.session('close');
  await window.sees('Waiting for something');
  assert.deepEqual(await world.session('list'), []);
});

test('eight agents race to open eight worktrees, and each sees only its own comments', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n', '.gitignore': 'trees/\n' });
  const trees = Array.from({ length: 8 }, (_, index) => {
    repo.git('worktree', 'add', '-q', `trees/t${index}`);
    return repo.write({ [`trees/t${index}/a.txt`]: `edit ${index}\n` }).file(`trees/t${index}`);
  });
  await Promise.all(trees.map((cwd) => world.open([], { cwd })));
  assert.equal((await world.json(['daemon', 'status'])).attachedSessions.length, 8);
  await Promise.all(trees.map((cwd) => world.json(['session', 'comment', 'add', '--file', 'a.txt', '--new-line', 1, '--summary', cwd], { cwd })));
  for (const cwd of trees) assert.deepEqual((await world.json(['session', 'comment', 'list'], { cwd })).comments.map(({ summary }) => summary), [cwd]);
  assert.match(await world.fails(['session', 'context']), /no session is in this repository/);

  const window = await world.window();
  await window.sees('+ edit');
  await window.press('S');
  await window.click('t3 uncommitted');
  await window.sees('+ edit 3');
});
