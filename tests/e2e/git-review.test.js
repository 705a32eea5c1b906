import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { TOKEN, forge } from '../support/forge.js';
import { findings, scriptedModel } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { World, numbered } from '../support/world.js';

const CHANGES = [
  { file: 'gone.txt', status: 'DELETED' },
  { file: 'renamed.txt', status: 'RENAMED' },
  { file: 'src/Main.java', status: 'MODIFIED' },
  { file: 'src/new "one".txt', status: 'ADDED' },
];
const STATUS = 'git_code_knowledge_repo_status';

async function connected(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'src/Main.java': numbered('main', 50), 'gone.txt': 'gone\n', 'old.txt': numbered('old', 9) }, 'my project');
  repo.git('mv', 'old.txt', 'renamed.txt');
  repo.git('rm', 'gone.txt');
  repo.replace('src/Main.java', 'main 42;', 'answer;').write({ 'src/new "one".txt': 'new' });
  await world.serve();
  return { world, repo, socket: await Socket.gitReview(t, world, repo.path) };
}

test('git_diff gives a patch that git applies, and the status lists the changes', async (t) => {
  const { world, repo, socket } = await connected(t);
  const { code, command, data } = await socket.ask('git_diff');
  assert.deepEqual([code, command, data.files], [200, 'git_diff', CHANGES.map(({ file }) => file)]);
  assert.equal((await world.run(['apply', '--reverse', '--check'], { program: 'git', input: data.diffContent })).stderr, '');
  assert.deepEqual((await socket.ask('git_diff', { files: ['src/Main.java', '*.txt'] })).data.files, ['src/Main.java']);
  assert.deepEqual((await socket.ask('git_diff', {}, { path: repo.file('src') })).data.files, ['Main.java', 'new "one".txt']);
  assert.deepEqual((await socket.ask('git_repository_status')).data, { isRepository: true, root: repo.path, branch: 'main', remoteUrl: null, changes: CHANGES });
  assert.equal((await socket.ask('git_repository_status', null, { path: world.folder })).data.isRepository, false);
});

test('a failure has a code and a message, and the socket stays open', async (t) => {
  const { world, repo, socket } = await connected(t);
  socket.raw.send('{');
  assert.equal((await socket.take((frame) => frame.msg)).code, 400);
  for (const [request, code, cause] of [
    [['git_nothing'], 400, /unknown command/],
    [['git_diff', { files: 'a' }], 400, /list of file names/],
    [['git_diff', { files: ['../a'] }], 400, /inside the project/],
    [['git_diff', {}, { path: world.folder }], 400, /not in a git repository/],
    [['git_diff', {}, { path: repo.file('nowhere') }], 404, /no folder/],
    [['git_save_token', { platform: 'github' }], 400, /token is missing/],
    [['git_code_knowledge_re_index', { repoUrl: '--upload-pack=true' }], 400, /not a repository's URL/],
    [['git_review'], 503, /no model is configured/],
    [['git_commit_message'], 503, /no model is configured/],
  ]) {
    const reply = await socket.ask(...request);
    assert.match(reply.msg, cause);
    assert.equal(reply.code, code);
  }
  await assert.rejects(Socket.gitReview(t, world, repo.path, { origin: 'http://site.invalid' }), /403/);
});

test('a page gets the changes and their diffs, and both lists again on another branch', async (t) => {
  const { repo, socket } = await connected(t);
  const init = async () => (await socket.take((frame) => frame.type === 'code_review_receiver_page_init')).value.changes;
  socket.send({ type: 'code_review_page_ready' });
  assert.deepEqual(await init(), CHANGES);
  socket.send({ type: 'code_review_get_change_result' });
  await socket.take((frame) => frame.type === 'code_review_get_change_result_end');
  assert.deepEqual(socket.frames.map(({ type, value: { file, status } }) => [type, { file, status }]), CHANGES.map((change) => ['code_review_receiver_change_result', change]));
  assert.match(socket.frames[2].value.diffContent, /^\+answer;$/m);
  repo.commit().git('checkout', '-qb', 'other');
  assert.deepEqual(await init(), []);
  assert.equal((await socket.take((frame) => frame.command === STATUS)).data.branch, 'other');
});

test('git_review streams text and comments, for our diff or the one given', async (t) => {
  const { socket, world } = await connected(t);
  const model = await scriptedModel(t, world, findings(['src/Main.java', 42, 'Name it', 'suggestion'], ['src/Main.java', 99, 'Nowhere']));
  const content = `${(await socket.ask('git_diff')).data.diffContent}--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-a\n+SECRET\n`;
  for (const request of [[], [{}, { content }], [{ diffContent: content, files: ['src/Main.java', '.env'] }]]) {
    const { code, data, text } = await socket.ask('git_review', ...request);
    assert.deepEqual([code, data.ended], [200, true]);
    assert.match(text, /^src\/Main\.java:42: suggestion: Name it\n.*About line 99/);
    const { value } = await socket.take((frame) => frame.type === 'code_review_receiver_code_review');
    assert.deepEqual(value, { comments: [{ file: 'src/Main.java', line: 42, comment: 'Name it', severity: 'SUGGESTION' }] });
    assert.ok(!socket.frames.some((frame) => frame.type));
  }
  assert.doesNotMatch(model.requests[2].prompt, /SECRET|gone\.txt/);
  assert.equal((await socket.ask('git_review', { diffContent: 'not a diff' })).code, 400);
  model.script = (reply) => reply.say('{');
  socket.send({ command: 'git_review' });
  await until(() => model.requests.length === 4);
  socket.raw.close();
  await until(() => model.requests[3].isClosed);
});

test('one commit message at a time, beside other requests, and a failure frees the slot', async (t) => {
  const { socket, world, repo } = await connected(t);
  let held;
  const model = await scriptedModel(t, world, (reply) => (held = reply.say('Half')));
  const first = socket.ask('git_commit_message');
  await until(() => held);
  assert.equal((await (await Socket.gitReview(t, world, repo.file('src'))).ask('git_commit_message')).code, 409);
  assert.equal((await socket.ask('git_diff')).code, 200);
  held.response.end();
  assert.deepEqual([(await first).code, (await first).text], [502, 'Half']);
  model.script = '```\nRename a file\n```';
  const { code, text } = await socket.ask('git_commit_message', { stagedFiles: ['renamed.txt'] });
  assert.deepEqual([code, text], [200, 'Rename a file']);
  assert.match(model.requests[1].prompt, /Staged, 1 file:\nFile: renamed\.txt \(renamed from old\.txt\)/);
});

test("tokens and indexes, with failures shown in the project's windows", async (t) => {
  const { socket, world } = await connected(t);
  world.repo({ 'a.js': 'a\n' }, 'theirs');
  const [site, window] = [await forge(t, world), await Socket.window(t, world, (await world.open()).sessionId)];
  const repoUrl = `${site.url}/theirs.git`;
  const reaches = (state, data) => until(async () => (await socket.ask(STATUS, data)).data.state === state);
  assert.equal((await socket.ask('git_repo_authorize', { repoUrl, token: 'wrong' })).code, 401);
  await window.take((frame) => frame.Notice?.Error?.includes('did not accept the token'));
  assert.equal((await socket.ask('git_code_knowledge_re_index', { repoUrl, branch: 'main' })).data.state, 'indexing');
  await window.take((frame) => frame.Notice?.Error?.includes('needs a valid token'));
  await reaches('failed', { repoUrl });
  assert.deepEqual((await socket.ask('git_repo_authorize', { repoUrl, token: TOKEN })).data, { authorized: true });
  assert.deepEqual((await socket.ask('git_save_token', { platform: 'github', token: 'saved-only' })).data, { saved: true });
  assert.match(world.write({}).read('home/git-credentials'), /^https:\/\/x-access-token:saved-only@github\.com$/m);
  for (const data of [{ repoUrl, branch: 'main' }, {}]) {
    await socket.ask('git_code_knowledge_re_index', data);
    await reaches('ready', data);
  }
  assert.equal((await socket.ask(STATUS)).data.files, 3);
});
