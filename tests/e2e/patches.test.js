// Patches and the pager, as people meet them. `crates/diff/src/patch/tests` compares the reading with git and GNU diff.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { onPath } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

const sh = (world, script) => execFileSync('bash', ['-ec', script], { cwd: world.cwd ?? world.folder, env: { ...world.env, DOCENT: world.binary }, encoding: 'utf8', stdio: 'pipe' });

async function listed(world, input) {
  const { files } = await world.session('review', (await world.open(['patch'], { input })).sessionId);
  return files.map(({ path, status, additions, deletions }) => `${path} ${status} +${additions} -${deletions}`).sort();
}

/** One of each kind of change, where `tool` has the first version committed. */
const EDITS = (tool) => `
  sed -i 's/^7$/seven/; /^15$/d' a.txt; printf 'new\\nno end' > 'b c.txt'; printf '\\0b' > logo.png
  ${tool} add 'b c.txt'; ${tool} rm gone.txt`;
const START = "seq 20 > a.txt; echo gone > gone.txt; printf '\\0a' > logo.png; echo x > run.sh";
const EXPECTED = ['a.txt modified +1 -2', 'b c.txt added +2 -0', 'gone.txt deleted +0 -1', 'logo.png modified +0 -0'];
const MESSAGE = "$'Work\\n\\nOnly in tests: this\\n--- a/q\\n+++ b/q\\n@@ -1 +1 @@\\n-old\\n+new'";

test("Mercurial's diffs have the files that it says have changed", { skip: !onPath('hg') && 'needs hg' }, async (t) => {
  const world = await World.create(t);
  world.env.HGUSER = 'Test';
  sh(world, `hg init r; cd r; ${START}; hg commit -qAm Start; ${EDITS('hg')}; hg commit -m ${MESSAGE}`);
  for (const command of ['diff -c .', 'diff -c . --git', 'diff -c . --nodates -p', 'diff -c . -U0 --color=always', 'export', 'export --git', 'log -pv -r .', 'log -Gp -r .']) {
    assert.deepEqual(await listed(world, sh(world, `cd r; hg ${command}`)), EXPECTED, command);
  }
});

test("Subversion's diffs have the files that it says have changed", { skip: !onPath('svn') && 'needs svn' }, async (t) => {
  const world = await World.create(t);
  sh(world, `svnadmin create store; svn checkout -q "file://$PWD/store" r; cd r; ${START}; svn add -q *; svn commit -qm Start
    ${EDITS('svn -q')}; svn propset -q svn:executable on run.sh a.txt; svn commit -qm ${MESSAGE}; svn update -q`);
  for (const command of ['diff -c 2', 'diff -c 2 --git', 'diff -c 2 -x -p', 'diff -c 2 --diff-cmd diff -x -c']) {
    assert.deepEqual(await listed(world, sh(world, `cd r; svn ${command}`)), [...EXPECTED, 'run.sh modified +0 -0'], command);
  }
  // The log leaves out a deleted file's lines.
  assert.deepEqual(await listed(world, sh(world, 'cd r; svn log --diff -r 2')), [...EXPECTED.with(2, 'gone.txt deleted +0 -0'), 'run.sh modified +0 -0']);
});

test("each commit's message stands above its files, and what is only said is listed", async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' }).write({ 'b.txt': 'b\n' }).commit('The second');
  const input = `${repo.git('log', '-p')}Submodule lib 1234567..89abcde:\n  > A bump\n* Unmerged path fought.txt\nThe last words\n`;
  const window = await world.window((await world.open(['patch'], { input })).url, { viewport: { width: 900, height: 1000 } });
  const screen = await window.sees(/The second[^]*b\.txt[^]*\+ b\n[^]*Start[^]*a\.txt[^]*lib[^]*> A bump[^]*fought\.txt[^]*none of this file's lines[^]*The last words/);
  assert.doesNotMatch(screen, /same text|Empty file/);
});

test('the pager passes on whole what it cannot open, and all that a program captures', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'f.py': 'def f():\n    a = 1\n    b = 2\n    c = 3\n    limit = 10\n' }).replace('f.py', '10', '99');
  const diff = repo.git('diff', '--color');
  const late = `${diff}${repo.write({ 'big.txt': numbered('big', 40_000) }).git('add', '-N', '.') + repo.git('diff', 'big.txt')}+uncounted\n`;
  for (const [input, env, said] of [[repo.git('diff', '--color-words', 'f.py'), {}, /^$/], [diff, { TERM: 'dumb' }, /^$/], ['Only in tests: skip\n', {}, /^$/], [late, {}, /more lines than its header counts/]]) {
    const { code, stdout, stderr } = await world.run(['pager'], { input, env });
    assert.deepEqual([code, stdout === input], [0, true]);
    assert.match(stderr, said);
  }
  assert.match(await world.fails(['patch'], { input: repo.git('diff', '--color-words', 'f.py') }), /whole lines[^]*--color-words/);
  const { sessionId } = await world.open(['pager', world.write({ view: diff }).file('view')], { env: { TERM: 'dumb' } });
  assert.equal((await world.session('review', sessionId)).files[0].additions, 1);
});

test("a shell's pipes can be compared and read, and no other pipe is waited for", async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'a\n' });
  for (const args of ['diff <(echo 1) <(echo 2)', 'diff a.txt <(echo 2)', 'patch <(git show)']) {
    const { sessionId } = JSON.parse(sh(world, `"$DOCENT" --json --no-wait --no-open ${args}`));
    assert.equal((await world.session('review', sessionId)).files[0].additions, 1, args);
  }
  sh(world, 'mkfifo pipe');
  assert.match(await world.fails(['diff', 'a.txt', 'pipe']), /pipe: is not a regular file/);
});
