import assert from 'node:assert/strict';
import { chmodSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { onPath } from '../support/browser.js';
import { TOKEN, contents, forge } from '../support/forge.js';
import { findings, scriptedModel } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { World } from '../support/world.js';

/** The start of the token, which reads the same however it is quoted. */
const TRACE = TOKEN.slice(0, 8);
const holders = (world) => Object.entries(contents(world.folder)).filter(([, bytes]) => bytes.includes(TRACE)).map(([name]) => name);

async function hosted(t) {
  const world = await World.create(t);
  const [repo, theirs, site] = [world.repo({ 'mine.txt': 'mine\n' }), world.repo({ 'a.txt': 'a\n' }, 'theirs'), await forge(t, world)];
  const url = `${site.url}/theirs.git`;
  repo.git('remote', 'add', 'origin', url);
  return { world, repo, theirs, site, url };
}

test('status names the branch, the changes, and the remote without its password', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' }).write({ 'a.txt': 'b\n', 'new\x1b.txt': 'c\n' });
  repo.write({ 'back.txt': 'same\n', 'touched.txt': 'same\n' }).git('add', 'back.txt', 'touched.txt');
  repo.git('commit', '-qm', 'More');
  repo.write({ 'back.txt': 'staged\n' }).git('add', 'back.txt');
  repo.write({ 'back.txt': 'same\n', 'touched.txt': 'same\n' }).git('remote', 'add', 'origin', 'https://me:hidden@git.invalid/a.git');
  const changes = [{ file: 'a.txt', status: 'MODIFIED' }, { file: 'new\x1b.txt', status: 'ADDED' }];
  assert.deepEqual(await world.json(['repo', 'status']), { isRepository: true, root: repo.path, branch: 'main', remoteUrl: 'https://git.invalid/a.git', changes });
  assert.match((await world.run(['repo', 'status'])).stdout, /branch: main[^]*added +new<ESC>\.txt/);
  assert.equal((await world.json(['repo', 'status'], { cwd: world.folder })).isRepository, false);
});

test('a token is saved only once accepted, in one private file, and is in no argument list', async (t) => {
  const { world, url } = await hosted(t);
  chmodSync(world.write({ 'bin/git': `#!/bin/sh\necho "$@" >> ~/arguments\nexec ${onPath('git')} "$@"\n` }).file('bin/git'), 0o755);
  const env = { PATH: `${world.folder}/bin:${world.env.PATH}` };
  assert.match(await world.fails(['index', 'rebuild', '--url', url]), /needs a valid token[^]*docent repo authorize/);
  assert.match(await world.fails(['repo', 'authorize', url], { input: `${TRACE}-wrong` }), /did not accept the token/);
  assert.deepEqual(holders(world), []);
  assert.deepEqual(await world.json(['repo', 'authorize'], { input: `${TOKEN}\r\n`, env }), { authorized: true });
  assert.equal((await world.json(['index', 'rebuild', '--url', url], { env })).state, 'ready');
  assert.match(world.write({}).read('arguments'), /credential-store[^]*fetch/);
  assert.deepEqual(holders(world), ['home/git-credentials']);
  assert.equal(statSync(`${world.home}/git-credentials`).mode & 0o777, 0o600);
});

test('a token for this machine passes no proxy, and an address that is redirected to its .git form will do', async (t) => {
  const { world, site, url } = await hosted(t);
  const proxy = await forge(t, world);
  site.before = (request, response) => !request.url.includes('.git/') && response.writeHead(301, { location: request.url.replace('/info', '.git/info') }).end();
  assert.deepEqual(await world.json(['repo', 'authorize', url.slice(0, -4)], { input: TOKEN, env: { http_proxy: proxy.url } }), { authorized: true });
  assert.deepEqual(proxy.passwords, []);
});

test("the user's credential helper is read and never written, whatever their settings", async (t) => {
  const { world, repo, site, url } = await hosted(t);
  const [folder, rebuild] = [world.write({}), ['index', 'rebuild', '--url', url]];
  const login = (user, password) => `${site.url.replace('//', `//${user}:${encodeURIComponent(password)}@`)}\n`;
  repo.git('config', '--global', 'credential.helper', `store --file=${world.folder}/own`);
  folder.write({ own: login('me', 'for-pushing') });
  assert.match(await world.fails(rebuild), /needs a valid token/);
  for (const [key, value] of [['useHttpPath', 'false'], ['username', 'me'], ['useHttpPath', 'true']]) {
    repo.git('config', '--global', `credential.${key}`, value);
    for (const save of [['authorize', url], ['save-token', new URL(site.url).host]]) {
      await world.json(['repo', ...save], { input: TOKEN });
      assert.equal((await world.json(rebuild)).files, 1);
      assert.deepEqual([folder.read('own'), holders(world)], [login('me', 'for-pushing'), ['home/git-credentials']]);
      rmSync(`${world.home}/git-credentials`);
    }
  }
  // A token in their helper serves when docent's own is refused.
  await world.json(['repo', 'save-token', new URL(site.url).host], { input: 'expired' });
  folder.write({ own: login('oauth2', TOKEN) });
  assert.equal((await world.json(rebuild)).files, 1);
  assert.deepEqual([folder.read('own'), holders(world)], [login('oauth2', TOKEN), ['own']]);
  repo.git('config', '--global', '--unset', 'credential.helper');
  repo.git('config', 'credential.helper', `store --file=${world.folder}/own`);
  assert.match(await world.fails(['pr', '1']), /has no pull request 1/);
});

test('a token goes only to its own host', async (t) => {
  const { world, site, url } = await hosted(t);
  const other = await forge(t, world);
  await world.json(['repo', 'authorize', url], { input: TOKEN });
  await world.fails(['index', 'rebuild', '--url', `${other.url}/theirs.git`]);
  site.before = (request, response) => response.writeHead(302, { location: other.url + request.url }).end();
  await world.fails(['repo', 'authorize', url], { input: TOKEN });
  await world.fails(['index', 'rebuild', '--url', url]);
  assert.deepEqual(other.passwords, []);
});

test('bad tokens, platforms and URLs are refused before anything is sent', async (t) => {
  const { world, site, url } = await hosted(t);
  for (const [args, input, cause] of [
    [['authorize', url], '', /empty/],
    [['authorize', url], 'a\nhost=elsewhere', /one word/],
    [['authorize', url], 'x'.repeat(9000), /8 KiB/],
    [['authorize', url.replace('//', `//me:${TRACE}@`)], TOKEN, /holds a password/],
    [['authorize', 'ext::true'], TOKEN, /not a repository's URL/],
    [['authorize', world.folder], TOKEN, /only sent over https/],
    [['save-token', 'githb'], TOKEN, /unknown platform/],
  ]) {
    const said = await world.fails(['repo', ...args], { input });
    assert.match(said, cause);
    assert.ok(!said.includes(TRACE));
  }
  assert.deepEqual([site.passwords, holders(world)], [[], []]);
});

test('a pull request is shown against its merge base, and the repository is not touched', async (t) => {
  const { world, repo, theirs, site } = await hosted(t);
  const branch = (name, from, files) => (theirs.git('checkout', '-qb', name, from), theirs.write(files).commit());
  branch('topic', 'main', { 'topic.js': 'function fromTopic() {}\n' });
  branch('release', 'main', { 'release.txt': 'r\n' });
  branch('fix', 'release', { 'fix.txt': 'f\n' });
  theirs.git('checkout', '-q', '--detach', 'release');
  theirs.git('merge', '-q', '--no-ff', '--no-edit', 'fix');
  for (const [ref, at] of [['pull/7/head', 'topic'], ['merge-requests/8/head', 'fix'], ['merge-requests/8/merge', 'HEAD']]) theirs.git('update-ref', `refs/${ref}`, at);
  theirs.git('checkout', '-q', 'main');
  theirs.write({ 'later.txt': 'l\n' }).commit();
  await world.json(['repo', 'authorize'], { input: TOKEN });
  const before = contents(repo.path);
  const files = async (request) => (await world.session('review', (await world.open(['pr', request])).sessionId)).files.map(({ path }) => path);
  assert.deepEqual(await files('7'), ['topic.js']);
  assert.deepEqual(await files(`${site.url}/theirs/-/merge_requests/8/diffs`), ['fix.txt']);
  theirs.git('merge', '-q', '--no-ff', '--no-edit', 'topic');
  assert.deepEqual(await files(`${site.url}/theirs/pull/7/files#top`), ['topic.js']);

  await scriptedModel(t, world, findings(['topic.js', 1, 'Empty']));
  const { sessionId, findings: [found] } = await world.json(['review', '--no-open', 'pr', '7']);
  const { Places: places } = await (await Socket.window(t, world, sessionId)).answer({ LookUp: { name: 'fromTopic' } });
  assert.deepEqual([found.line, places[0].path], [1, 'topic.js']);
  assert.match(await world.fails(['pr', '99']), /has no pull request 99/);
  assert.match(await world.fails(['pr', 'seven']), /not a pull request/);
  assert.deepEqual(contents(repo.path), before);
});

test('a trial merge of an earlier push does not pass upstream off as the request', async (t) => {
  const { world, theirs, site } = await hosted(t);
  await world.json(['repo', 'authorize'], { input: TOKEN });
  theirs.git('checkout', '-qb', 'release');
  theirs.write({ 'release.txt': 'r\n' }).commit();
  for (const [number, target] of [[1, 'main'], [2, 'release']]) {
    theirs.git('checkout', '-qb', `topic${number}`, target);
    theirs.write({ 'topic.txt': 't\n' }).commit().git('checkout', '-q', '--detach', target);
    theirs.git('merge', '-q', '--no-ff', '--no-edit', `topic${number}`);
    theirs.git('update-ref', `refs/pull/${number}/merge`, 'HEAD');
    theirs.git('checkout', '-q', target);
    theirs.write({ [`upstream${number}.txt`]: 'u\n' }).commit().git('rebase', '-q', target, `topic${number}`);
    theirs.git('update-ref', `refs/pull/${number}/head`, 'HEAD');
    theirs.git('checkout', '-q', 'main');
    const { stdout, stderr } = await world.run(['--json', '--no-wait', '--no-open', 'pr', `${site.url}/theirs/pulls/${number}`]);
    assert.match(stderr, /trial merge is of an earlier push/);
    assert.deepEqual((await world.session('review', JSON.parse(stdout).sessionId)).files.map(({ path }) => path), ['topic.txt']);
  }
});

test('a SHA-256 remote is fetched, and a fetch that was killed leaves nothing in the way', async (t) => {
  const world = await World.create(t);
  world.env.GIT_DEFAULT_HASH = 'sha256';
  const theirs = world.repo({ 'a.txt': 'a\n' }, 'theirs.git');
  delete world.env.GIT_DEFAULT_HASH;
  theirs.git('checkout', '-qb', 'topic');
  theirs.write({ 'b.txt': 'b\n' }).commit().git('update-ref', 'refs/pull/1/head', 'HEAD');
  theirs.git('checkout', '-q', 'main');
  assert.equal((await world.session('review', (await world.open(['pr', `${theirs.path}/pull/1`])).sessionId)).files[0].path, 'b.txt');
  const rebuild = ['index', 'rebuild', '--url', `file://${theirs.path}`];
  assert.equal((await world.json(rebuild)).files, 1);
  for (const cache of readdirSync(`${world.home}/remotes`)) writeFileSync(`${world.home}/remotes/${cache}/git/shallow.lock`, '');
  theirs.write({ 'c.txt': 'c\n' }).commit();
  assert.equal((await world.json(rebuild)).files, 2);
  // With no URL, a branch is the project's own.
  const { branch, files } = await world.json(['index', 'rebuild', '--branch', 'topic']);
  assert.deepEqual([branch, files], ['topic', 2]);
  assert.equal((await world.json(['index', 'search', 'b', '--branch', 'topic'])).places[0].path, 'b.txt');
  const socket = await Socket.gitReview(t, world, theirs.path);
  assert.equal((await socket.ask('git_code_knowledge_re_index', { branch: 'topic' })).data.branch, 'topic');
  assert.equal((await socket.ask('git_code_knowledge_re_index', { branch: 'nowhere' })).code, 404);
});
