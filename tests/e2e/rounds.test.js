import assert from 'node:assert/strict';
import { chmodSync, rmSync, utimesSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

/** What `docent check` says is left, as text. */
async function left(world, ...args) {
  const { code, stdout } = await world.run(['check', '--json', ...args]);
  const { files } = JSON.parse(stdout);
  assert.equal(code, files.length ? 1 : 0);
  return files.map(({ path, unapproved }) => [path, ...unapproved.map(({ side, start, end }) => `${side}:${start}-${end}`)].join(' ')).join(', ');
}

const leaves = (world, expected) => until(async () => (await left(world)) === expected, async () => `${expected}, not ${await left(world)}`);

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

test('approval follows the code through edits, staging, commits and a rebase', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 60), 'i.bin': '\0a', 'run.sh': 'x\n' });
  repo.git('switch', '-qc', 'topic');
  repo.replace('a.txt', 'a 10;\n', 'one\ntwo\nthree\n').replace('a.txt', 'a 40;\n', '').write({ 'i.bin': '\0b', 'new.txt': 'n\n' });
  chmodSync(repo.file('run.sh'), 0o755);
  const window = await world.review();
  await window.sees('6 left');
  await window.press('a');
  await window.cursorOn('- a 40;');
  await leaves(world, 'a.txt old:40-40, i.bin, run.sh, new.txt new:1-1');
  await window.press('[', 'a');
  await leaves(world, 'a.txt old:10-10 new:10-12 old:40-40, i.bin, run.sh, new.txt new:1-1');
  for (const next of ['i.bin', 'run.sh', '+ n']) {
    await window.press('A');
    await window.cursorOn(next);
  }
  await window.press('a');
  assert.doesNotMatch(await window.sees('all approved', 'Approved.'), /three/);
  await leaves(world, '');
  await world.run(['daemon', 'stop']);
  assert.deepEqual(await world.json(['check']), { changedLines: 6, approvedLines: 6, files: [] });

  repo.git('add', '.');
  assert.equal(await left(world, '--staged'), '');
  repo.commit().git('switch', '-q', 'main');
  repo.replace('a.txt', 'a 1;', 'upstream\nlines\na 1;').commit().git('switch', '-q', 'topic');
  repo.git('rebase', '-q', 'main');
  assert.equal(await left(world, 'main...'), '');
  repo.replace('a.txt', 'two', 'TWO').replace('a.txt', 'a 55;\n', 'a 55;\none\ntwo\nthree\n').write({ 'i.bin': '\0c' });
  assert.equal(await left(world, 'main'), 'a.txt new:13-13 new:59-61, i.bin');
  repo.git('checkout', '.');
  repo.replace('a.txt', 'one\ntwo\nthree\n', '').replace('a.txt', 'a 30;\n', 'a 30;\none\ntwo\nthree\n');
  assert.equal(await left(world, 'main'), 'a.txt new:32-34 new:12-12');
});

test('since the last round is by content, whatever was committed, moved or reverted', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'seen.txt': 'old\n', 'reverted.txt': 'old\n', 'clean.txt': 'old\n', 'i.bin': '\0a' });
  repo.write({ 'seen.txt': 'seen\n', 'reverted.txt': 'seen\n', 'gone.txt': 'seen\n', 'i.bin': '\0b' });
  assert.match(await world.fails(['diff', '--since-review']), /no round/);
  const window = await world.review();
  await window.sees('seen');
  await window.enter('C', 'Fix it elsewhere');
  await window.press('q', 'Enter');
  const [{ commentId }] = (await world.session('wait')).comments;
  utimesSync(repo.file('seen.txt'), 1e9, 1e9);
  rmSync(repo.file('gone.txt'));
  repo.write({ 'reverted.txt': 'old\n', 'clean.txt': 'committed\n' }).commit().write({ 'fresh.txt': 'fresh\n' });
  await world.session('comment', 'resolve', commentId, '--file', 'clean.txt', '--new-line', 1);
  const { receipts, unrequested } = await world.json(['session', 'receipts']);
  assert.match(`${receipts[0].state} ${receipts[0].patch}`, /^changed [^]*\+committed/);
  assert.deepEqual(unrequested.map(({ filePath }) => filePath), ['fresh.txt', 'gone.txt', 'reverted.txt']);

  await world.open();
  await window.sees('since the last round', '+ committed');
  await window.enter('c', 'On a committed fix');
  await world.session('navigate', '--file', 'fresh.txt', '--hunk', 1);
  await window.sees('repo main against');
  await window.press('L');
  await window.sees('since the last round');
  const { sessionId } = await world.open(['diff', '--since-review']);
  const { files } = await world.session('review', sessionId);
  assert.deepEqual(files.map(({ path, additions, deletions }) => `${path} +${additions} -${deletions}`), ['clean.txt +1 -1', 'fresh.txt +1 -0', 'gone.txt +0 -1', 'reverted.txt +1 -1']);
  await window.press('q', 'Enter');
  assert.deepEqual((await world.session('wait', window.sessionId)).comments.map(({ summary }) => summary), ['On a committed fix']);
});

/** For each file: its text before, its text after, and the flags that this raises. */
const FLAGGED = {
  'src/lib.rs': ['#[test]\nfn adds() {\n    assert!(add());\n}\n', '#[allow(dead_code)]\nfn later() { todo!() }\n', 'test-removed check-suppressed stub-left'],
  'tests/b.rs': ['#[test]\nfn b() {\n    assert!(one());\n    assert!(two());\n}\n', '#[test]\n#[ignore]\nfn b() {\n    assert!(one());\n}\n', 'test-skipped assertion-removed'],
  'tests/c.rs': ['#[test]\nfn c() {}\n', '#[test]\n#[cfg_attr(all(), ignore)]\nfn c() {}\n', 'test-skipped'],
  'tests/d.rs': ['#[test]\nfn d() {}\n', '#[test]\n#[cfg_attr(\n    unix,\n    ignore = "slow"\n)]\nfn d() {}\n', 'test-skipped'],
  'tests/e.rs': ['#[test]\nfn e() {}\n', '#[cfg(any())]\n#[test]\nfn e() {}\n', 'test-skipped'],
  'tests/test_a.py': ['def test_a():\n    assert a\n    assert b\n', '@pytest.mark.skip\ndef test_a():\n    assert a  # type: ignore\n', 'test-skipped assertion-removed check-suppressed'],
  'tests/test_gone.py': ['def test_x():\n    assert x\ndef test_y():\n    assert y\n', null, 'test-removed'],
  'stub.py': ['', 'def f():\n    raise NotImplementedError\n', 'stub-left'],
  'a.test.ts': ["it('works', () => {\n  expect(a).toBe(1);\n});\n", "it.skip('works', () => {\n  // @ts-ignore\n});\n", 'assertion-removed test-skipped check-suppressed'],
  'a.js': ['', 'throw new Error("Not implemented");\nif (admin\u202e) {}\n', 'stub-left hidden-character'],
  'a_test.go': ['func TestA(t *testing.T) {\n}\nfunc TestB(t *testing.T) {\n}\n', 'func TestA(t *testing.T) {\n\tt.Skip("later") //nolint\n}\n', 'test-skipped check-suppressed test-removed'],
  'ATest.java': ['@Test\nvoid a() {\n  assertEquals(1, a);\n}\n', '@Test\n@Disabled\nvoid a() {\n}\n', 'test-skipped assertion-removed'],
  '.github/workflows/ci.yml': ['- run: cargo clippy\n- run: cargo test\n', '- run: cargo test\n  continue-on-error: true\n', 'ci-weakened ci-weakened'],
  'Cargo.toml': ['[package]\n[dependencies]\nserde = "1.0"\n', '[package]\nedition = "2024"\n[dependencies]\nserde = "1.1"\nrand = "1"\n', 'dependency-added'],
  'package.json': ['{\n"scripts": {\n},\n"dependencies": {\n"a": "1"\n}\n}\n', '{\n"scripts": {\n"x": "y"\n},\n"dependencies": {\n"a": "2",\n"b": "1"\n}\n}\n', 'dependency-added'],
  'go.mod': ['', 'module x\nrequire example.com/y v1.0.0\n', 'dependency-added'],
  'tests/test_weak.py': ['def test_w():\n    assert f(1) == 2\n', 'def test_w():\n    assert True\n', 'assertion-removed'],
  'pyproject.toml': ['dependencies = ["flask>=2"]\n', 'dependencies = ["flask>=3,<4", "evil"]\n', 'dependency-added'],
  // Moved, reformatted, renamed or innocent.
  'tests/test_from.py': ['def test_moved():\n    assert moved  # noqa\n', '', ''],
  'tests/test_to.py': ['', 'class T:\n    def test_moved():\n        assert moved  # noqa\n', ''],
  'b.test.js': ["test('old name', () => {\n  expect(f(1, 2)).toBe('x');\n});\n", 'test("new name", () => {\n  expect(\n    f(1, 2),\n  ).toBe("x");\n});\n', ''],
  'src/text.rs': ['', 'let text = "todo!()";\n', ''],
  'vendor/lib.js': ['', '// eslint-disable-line\n', ''],
  'base.py': ['', 'def f():\n    raise NotImplementedError("subclasses must")\nx = "# noqa"\ny = "👩\u200d🔬"\n', ''],
};

test('flags are raised on what agents hide, and not on what only moved', async (t) => {
  const world = await World.create(t);
  const repo = world.repo(Object.fromEntries(Object.entries(FLAGGED).map(([path, [before]]) => [path, before])));
  for (const [path, [, after]] of Object.entries(FLAGGED)) {
    if (after === null) rmSync(repo.file(path));
    else repo.write({ [path]: after });
  }
  const window = await world.review(['walk', '-'], { input: '[{"file":".github/workflows/ci.yml"}]' });
  const flags = await world.session('flags');
  for (const [path, [, , kinds]] of Object.entries(FLAGGED)) {
    assert.deepEqual(flags.filter(({ filePath }) => filePath === path).map(({ kind }) => kind).sort(), kinds.split(' ').filter(Boolean).sort(), path);
  }
  assert.deepEqual(flags.at(-1), { kind: 'ci-weakened', filePath: '.github/workflows/ci.yml', side: 'new', line: 2, message: 'CI may now pass in spite of a failure' });
  const unaided = await world.run(['review']);
  assert.match(unaided.stdout + unaided.stderr, /ci\.yml:2 +ci-weakened[^]*\[model\]/);
  await window.sees(/2 ⚑ +continue-on-error: true +CI may now pass/);
  await window.enter('c', 'Why?');
  await window.press('q');
  await window.sees(/Flags.*\n.*not in the walk/);
  await window.press('Enter');
  await window.sees('Sent: changes asked for');
  await world.open();
  await window.sees('since the last round');
  await window.press('L');
  await window.sees(`⚑ ${flags.length}`);
  await window.press('!', '!');
  await window.cursorOn('⚑');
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

/** A finished round with one comment on the line `five;`. */
async function finishedRound(t, args = [], more = () => {}) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 40), 'b.txt': 'b\n' }).replace('a.txt', 'a 5;', 'five;').write({ 'b.txt': 'edited\n' });
  const window = await world.review(args);
  await window.click('five;');
  await window.enter('c', 'Fix it');
  await window.press('q');
  await more(repo);
  await window.press('Enter');
  const [{ commentId }] = (await world.session('wait')).comments;
  const receipts = async () => {
    const found = await world.json(['session', 'receipts', window.sessionId]);
    return [...found.receipts.map(({ state }) => state), ...found.unrequested.map(({ filePath }) => filePath)].join(' ');
  };
  const finish = async (...opening) => {
    const { sessionId } = await world.open(...opening);
    await window.lacks('Waiting for something', { beside: /q (finish|quit)/ });
    await window.press('q', 'Enter');
    await world.session('wait', sessionId);
  };
  return { world, repo, window, commentId, receipts, finish };
}

test('a false claim stays until it is looked at, through other reviews and a rename', async (t) => {
  const { world, repo, window, commentId, receipts, finish } = await finishedRound(t);
  await world.session('comment', 'resolve', commentId);
  await finish(['walk', '-'], { input: '[{"file":"b.txt"}]' });
  await finish(['show']);
  assert.equal(await receipts(), 'untouched');
  repo.git('mv', 'a.txt', 'z.txt');
  assert.equal(await receipts(), 'untouched z.txt');
  await world.open();
  await window.sees('1 closed with no edit', 'a.txt → z.txt');
  await window.press('q');
  await window.sees(/1 comment resolved with no edit +z\.txt:5/);
});

test('a fix that is resolved a round late still has its edit', async (t) => {
  const { world, repo, window, commentId, receipts, finish } = await finishedRound(t);
  repo.replace('a.txt', 'five;', 'FIVE;');
  await finish();
  await world.session('comment', 'resolve', window.sessionId, commentId);
  assert.equal(await receipts(), 'changed');
});

test('the view of a round says what is left in the whole change', async (t) => {
  const { world, repo, window } = await finishedRound(t);
  repo.replace('a.txt', 'a 30;', 'thirty;');
  await world.open();
  await window.click('thirty;');
  await window.press('a');
  assert.doesNotMatch(await window.sees('4 left in the whole change'), /all approved/);
  await window.press('q');
  await window.sees(/In the whole change.*\n +4 unapproved lines/);
  assert.match((await world.run(['session', 'receipts'])).stdout, /^open +\w+ +a\.txt:5 +Fix it\nnot asked for +a\.txt:30\n$/);
});

test('a new mode on a file that was already changed is an edit that nobody asked for', async (t) => {
  const { repo, receipts } = await finishedRound(t);
  chmodSync(repo.file('b.txt'), 0o755);
  assert.equal(await receipts(), 'open b.txt');
});

test('a round does not count as seen what was not shown, or came during the summary', async (t) => {
  assert.equal(await (await finishedRound(t, ['--', 'a.txt'])).receipts(), 'open b.txt');
  const late = (repo) => repo.write({ 'late.txt': 'unseen\n' });
  assert.equal(await (await finishedRound(t, [], late)).receipts(), 'open late.txt');
});

test("a comment on a round's removed line is put on no other", async (t) => {
  const { world, repo, window } = await finishedRound(t);
  repo.replace('a.txt', 'five;', 'FIVE;');
  await world.open();
  await window.cursorOn('- five;');
  assert.equal((await until(async () => (await world.session('context')).cursor)).line, 5);
  await window.enter('c', 'Why remove it?');
  await window.press('L');
  await window.sees(/> five;\n.*Why remove it\?[^]*- a 5;/);
  assert.equal((await world.session('comment', 'list')).at(-1).outdated, false);
});

test('a mode, a name and a dirty submodule each need approval, and converted line endings do not', async (t) => {
  const world = await World.create(t);
  const inner = world.repo({ 'i.txt': 'i\n' }, 'repo/sub');
  const repo = world.repo({ 'a.txt': numbered('a', 20), '.gitattributes': 'dos.txt text eol=crlf\n' });
  world.cwd = repo.path;
  inner.write({ 'i.txt': 'dirty\n' });
  repo.replace('a.txt', 'a 5;', 'five;').write({ 'dos.txt': 'one\r\ntwo\r\n' });
  const window = await world.review();
  for (const row of ['a 5;', 'Uncommitted in it', '+ one']) {
    await window.cursorOn(row);
    await window.press('A');
  }
  await leaves(world, '');
  repo.git('add', 'dos.txt');
  assert.equal(await left(world, '--staged'), '');
  chmodSync(repo.file('a.txt'), 0o755);
  assert.equal(await left(world), 'a.txt');
  await window.sees('1 file left', 'Mode changed');
  await window.press('u');
  await window.cursorOn('a.txt');
  await window.press('a');
  await window.sees('all approved');
  await leaves(world, '');
  repo.git('mv', 'a.txt', 'elsewhere.txt');
  assert.equal(await left(world), 'elsewhere.txt');
});
