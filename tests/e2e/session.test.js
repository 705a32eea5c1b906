// The session commands where a real process or window matters. The replies' shapes and refusals are in host/src/tests/api.rs.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/browser.js';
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

test('navigate lands on the very line, even if a filter, a fold or a page hides it', async (t) => {
  const { world, url } = await opened(t);
  const window = await world.window(url);
  await window.sees('two');
  await window.enter('f', 'new');
  await window.lacks('two', { beside: 'filter: new' });
  await window.press('?');
  has(await world.session('navigate', '--file', 'a.txt', '--new-line', 80), { filePath: 'a.txt', hunkIndex: 1, revealed: 'line', side: 'new', line: 80, windows: 1 });
  await window.cursorOn('a 81;');
  has(await world.session('navigate', '--file', 'new.txt', '--hunk', 1), { hunkIndex: 0, selectedHunk: { index: 0, oldRange: [0, 0], newRange: [1, 2] }, revealed: undefined });
  await window.cursorOn('n1');
  await window.press('v', 'j');
  has(await until(() => world.session('context').then((context) => context.selection?.endLine === 2 && context)), {
    cursor: { side: 'new', line: 2 },
    selection: { side: 'new', line: 1, endLine: 2, text: 'n1\nn2' },
  });

  const { commentId } = await add(world, 2, 'first');
  await world.session('comment', 'add', '--file', 'a.txt', '--old-line', 50, '--summary', 'second');
  for (const [flag, hunkIndex] of [['--prev-comment', 1], ['--prev-comment', 0], ['--prev-comment', 0], ['--next-comment', 1], ['--next-comment', 1]]) {
    has(await world.session('navigate', flag), { filePath: 'a.txt', hunkIndex });
  }
  await world.session('navigate', '--comment', commentId);
  await window.cursorOn('agent · line 2');
});

test("an agent's comments show, and are listed, answered and cleared", async (t) => {
  const { world, url } = await opened(t);
  const window = await world.window(url);
  await window.sees('two');
  await window.press('H');
  await until(async () => !(await world.session('context')).showAgentNotes);
  const first = await add(world, 20, 'Outside any hunk', '--rationale', 'Because', '--author', 'bot', '--end-line', 21, '--severity', 'warning');
  has(first, { filePath: 'a.txt', hunkIndex: 0, side: 'new', line: 20 });
  await window.sees(/a 21;[^]*bot · lines 20-21 · warning[^]*Outside any hunk[^]*Because/);
  await window.cursorOn('- a 2;');
  await window.press('}');
  await window.enter('r', 'The person answers');
  await until(async () => (await world.session('comment', 'list')).length === 2);

  const apply = (...comments) => [['session', 'comment', 'apply', '--stdin'], { input: JSON.stringify({ comments }) }];
  const entries = [{ filePath: 'a.txt', hunk: 2, summary: 'deleted' }, { filePath: 'new.txt', hunkNumber: 1, summary: 'added' }];
  assert.match(await world.fails(...apply(...entries, { filePath: 'a.txt', newLine: 999, summary: 'x' })), /comment 3: /);
  assert.deepEqual((await world.json(...apply(...entries))).result.applied.map(({ side, line }) => [side, line]), [['old', 50], ['new', 1]]);

  const list = async (...flags) => (await world.session('comment', 'list', ...flags)).map(({ summary, body }) => summary ?? body);
  assert.deepEqual(await list(), ['Outside any hunk', 'The person answers', 'deleted', 'added']);
  assert.deepEqual(await list('--type', 'live', '--no-author', '--file', 'a.txt'), ['deleted']);
  has((await world.session('comment', 'list', '--type', 'agent', '--author', 'bot'))[0], { noteId: first.commentId, source: 'agent', newRange: [20, 21], body: 'Outside any hunk\n\nBecause', editable: false });
  const [reply] = await world.session('comment', 'list', '--type', 'user');
  has(reply, { editable: true, parentId: first.commentId });
  assert.match(await world.fails(['session', 'comment', 'edit', reply.noteId, '--summary', 'x']), /the person's/);
  has(await world.session('comment', 'edit', first.commentId, '--summary', 'Reworded'), { summary: 'Reworded', rationale: 'Because' });
  has(await world.session('comment', 'resolve', reply.noteId, '--summary', 'Done'), { commentId: first.commentId, status: 'resolved' });

  const last = (await world.session('comment', 'list')).at(-1);
  has(await world.session('comment', 'rm', last.commentId), { removed: true, remainingCommentCount: 4, source: 'agent' });
  has(await world.session('comment', 'clear', '--yes'), { removedCount: 3, remainingLiveCommentCount: 0, removedUserNoteCount: 0, remainingUserNoteCount: 1 });
  has((await world.session('comment', 'list'))[0], { summary: 'The person answers', line: 20, parentId: undefined });
  has(await world.session('comment', 'clear', '--yes', '--all'), { includeUser: true, removedUserNoteCount: 1, remainingCommentCount: 0 });
});

test('a highlight counts UTF-16 units, and goes when its file changes', async (t) => {
  const { world, repo, url } = await opened(t);
  const window = await world.window(url);
  const plain = (await window.cell('words')).paper;
  const mark = (file, start, end) => world.session('highlight', 'add', '--file', file, '--new-line', 2, '--start', start, '--end', end, '--tone', 'error');
  has(await mark('a.txt', 7, 12), { start: 7, end: 12, tone: 'error', fileMarkCount: 1, revealed: undefined });
  await until(async () => (await window.cell('words')).paper !== plain);
  assert.equal((await window.cell('😀')).paper, plain);
  await mark('new.txt', 0, 1);
  repo.replace('a.txt', 'a 3;', 'three');
  assert.deepEqual(await world.session('highlight', 'clear'), { removedCount: 1, remainingCount: 0 });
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

test('the session commands work on a walk', async (t) => {
  const { world, sessionId } = await opened(t);
  await world.session('close', sessionId);
  const window = await world.review(['walk', '-'], { input: '[{"file":"new.txt"},{"file":"a.txt","start":10,"end":12,"title":"Second"}]' });
  await window.sees('n1');
  await add(world, 11, 'Look here', '--focus');
  await window.sees('2/2', 'Look here');
  has(await world.session('context'), { inputKind: 'walk', liveCommentCount: 1 });
  await world.session('navigate', '--file', 'a.txt', '--old-line', 50);
  await window.cursorOn('- a 50;');
  assert.equal((await world.session('context')).step.title, 'Second');
});

test('notes that come with a change order its files', async (t) => {
  const { world } = await opened(t);
  const annotations = [{ id: 'n-1', summary: 'Why it is new', rationale: 'Long story', newRange: [1, '2'], tags: ['api'] }];
  const input = JSON.stringify({ version: 1, summary: 'The plan', files: [{ path: 'new.txt', annotations }, { path: 'nope.txt', annotations: [] }] });
  for (let twice = 0; twice < 2; twice++) {
    assert.match((await world.run(['diff', 'HEAD', '--no-wait', '--agent-context', '-'], { input })).stderr, /warning: .*nope\.txt/);
  }
  const review = await world.session('review', '--include-notes');
  has(review, { liveCommentCount: 0, reviewNoteCount: 1 });
  has(review.reviewNotes[0], { noteId: 'n-1', source: 'ai', filePath: 'new.txt', newRange: [1, 2], body: 'Why it is new\n\nLong story' });
  await (await world.window()).sees(/The plan[^]*n2[^]*Why it is new[^]*two/);
});

test('quitting keeps every note, and the agent learns that the person has finished', async (t) => {
  const { world, repo, url } = await opened(t);
  const window = await world.window(url);
  await window.sees('two');
  await add(world, 2, "The agent's");
  await window.enter('c', "The person's");
  has(await world.session('wait', '--timeout', 0), { finished: false, reason: 'timeout' });
  const waiting = world.session('wait');
  await window.press('q', 'Enter');
  has(await waiting, { finished: true, reason: 'finished' });
  assert.deepEqual((await world.session('wait')).comments.map(({ summary }) => summary), ["The person's"]);
  repo.replace('a.txt', 'a 1;', 'one\ntwo\na 1;');
  assert.deepEqual((await world.session('comment', 'list')).map(({ line, quote }) => [line, quote]), [[4, 'two 😀 words;'], [2, 'a 2;']]);
  await world.session('reload', '--', 'diff', 'HEAD');
  await window.sees("The agent's", "The person's");
  has(await world.session('wait', '--timeout', 0), { finished: false });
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
