import assert from 'node:assert/strict';
import { readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { TOKEN, contents, forge } from '../support/forge.js';
import { mcpClient } from '../support/mcp-client.js';
import { Socket } from '../support/socket.js';
import { World } from '../support/world.js';

const FILES = {
  'a.md': 'class parseRequest\n',
  'b.js': 'parseRequest(1);\n',
  'c.py': 'def parse_request(text):\n    pass\n',
  'd.js': '// Parses.\nfunction parseRequest(text) {\n  return text;\n}\n',
  'e.rs': 'fn try_parse_request_line() {}\n',
};

async function search(world, ...args) {
  const { places } = await world.json(['index', 'search', ...args]);
  return places.map(({ path, line, isDefinition }) => `${path}:${line}${isDefinition ? '!' : ''}`);
}

const state = async (world, ...args) => (await world.json(['index', 'status', ...args])).state;

test('definitions come first, in any spelling, and the repository is not touched', async (t) => {
  const world = await World.create(t);
  const before = contents(world.repo(FILES).path);
  assert.equal(await state(world), 'missing');
  assert.deepEqual(await search(world, 'parseRequest'), ['d.js:2!', 'c.py:1!', 'e.rs:1!', 'b.js:1', 'a.md:1']);
  assert.deepEqual(await search(world, 'parse_request', '--limit', '2'), ['c.py:1!', 'd.js:2!']);
  assert.deepEqual(await search(world, 'parseRequest', '--exact'), ['d.js:2!', 'b.js:1', 'a.md:1']);
  assert.deepEqual(await search(world, 'request line'), ['e.rs:1!']);
  assert.deepEqual(await search(world, '"parse" OR NEAR(x*'), []);
  assert.match((await world.run(['index', 'search', 'parseRequest'])).stdout, /^d\.js:2: definition: function parseRequest/);
  assert.match(await world.fails(['index', 'search', '"*']), /holds no name/);
  assert.match(await world.fails(['index', 'search', 'a'.repeat(501)]), /500 bytes/);
  assert.deepEqual(contents(world.cwd), before);
});

test('only new contents are indexed, and edits are seen', async (t) => {
  const world = await World.create(t);
  const repo = world.repo(FILES);
  const rebuild = async (...args) => (await world.json(['index', 'rebuild', ...args])).indexed;
  assert.deepEqual([await rebuild(), await rebuild(), await state(world)], [5, 0, 'ready']);
  repo.git('mv', 'd.js', 'moved.js');
  assert.deepEqual([await state(world), await rebuild()], ['stale', 0]);
  repo.write({ 'b.js': 'otherRequest(1);\n', 'new.js': '\nparseRequest();\n' });
  rmSync(repo.file('a.md'));
  assert.deepEqual(await search(world, 'parseRequest', '--exact', '--cached'), ['moved.js:2!', 'b.js:1', 'a.md:1']);
  assert.deepEqual(await search(world, 'parseRequest', '--exact'), ['moved.js:2!', 'new.js:2']);
  repo.git('checkout', '-qb', 'other');
  assert.deepEqual([await state(world), await rebuild(), await rebuild('--full')], ['stale', 0, 5]);
});

test('secrets, links and ignored files are not indexed', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ '.gitignore': 'built\n', built: 'needle\n', '.env': 'needle\n', 'later.txt': 'needle\n', 'open.txt': 'needle\n' });
  symlinkSync('.env', repo.file('link.txt'));
  assert.deepEqual(await search(world, 'needle'), ['later.txt:1', 'open.txt:1']);
  repo.write({ '.gitattributes': 'later.txt filter=crypt\n' });
  assert.deepEqual(await search(world, 'needle'), ['open.txt:1']);
});

test('a damaged index says so, and is made anew on request', async (t) => {
  const world = await World.create(t);
  world.repo(FILES);
  await world.json(['index', 'rebuild']);
  writeFileSync(`${world.home}/index/${readdirSync(`${world.home}/index`).find((name) => name.endsWith('.db'))}`, 'junk'.repeat(999));
  assert.equal(await state(world), 'failed');
  assert.match(await world.fails(['index', 'search', 'parse']), /docent index rebuild/);
  assert.equal((await world.json(['index', 'rebuild'])).files, 5);
});

test("a remote's old index answers during a rebuild, and after a failed one", async (t) => {
  const world = await World.create(t);
  const [theirs, site] = [world.repo(FILES, 'theirs'), await forge(t, world)];
  const remote = ['--url', `${site.url}/theirs.git`];
  await world.json(['repo', 'authorize', remote[1]], { input: TOKEN });
  const find = () => search(world, 'request line', ...remote);
  assert.deepEqual(await find(), ['e.rs:1!']);
  theirs.write({ 'e.rs': `\n${FILES['e.rs']}` }).commit();
  let held;
  site.before = (_, response) => (held = response);
  const rebuilding = world.start(['index', 'rebuild', ...remote]);
  await until(() => held);
  assert.deepEqual([await state(world, ...remote), await find()], ['indexing', ['e.rs:1!']]);
  held.writeHead(500).end();
  assert.match((await rebuilding.done).stderr, /Fetching main[^]*500/);
  assert.deepEqual([await state(world, ...remote), await find()], ['failed', ['e.rs:1!']]);
  site.before = () => false;
  const status = { state: 'ready', branch: 'main', commit: theirs.git('rev-parse', 'HEAD').trim(), files: 5, indexed: 1 };
  assert.deepEqual([await world.json(['index', 'rebuild', ...remote]), await find()], [status, ['e.rs:2!']]);
  assert.match(await world.fails(['index', 'rebuild', ...remote, '--branch', 'nowhere']), /has no branch nowhere/);
});

test('a window and an agent get the same search, of the files as they are now', async (t) => {
  const world = await World.create(t);
  const repo = world.repo(FILES);
  await world.json(['index', 'rebuild']);
  repo.replace('d.js', '// Parses.\n', '');
  const window = await Socket.window(t, world, (await world.open()).sessionId);
  const text = ['function parseRequest(text) {', '  return text;', '}'];
  assert.deepEqual((await window.answer({ LookUp: { name: 'parseRequest' } })).Places[0], { path: 'd.js', line: 1, is_definition: true, text });
  assert.ok((await window.answer({ LookUp: { name: '' } })).Failed);
  const client = await mcpClient(world);
  t.after(() => client.close());
  const { content } = await client.callTool({ name: 'search', arguments: { query: 'parseRequest', limit: 1 } });
  assert.deepEqual(JSON.parse(content[0].text), { places: [{ path: 'd.js', line: 1, isDefinition: true, text: text.join('\n') }] });
});
