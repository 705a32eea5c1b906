import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { Window, until } from '../support/browser.js';
import { World, freePort, numbered } from '../support/world.js';

const UPGRADE = { connection: 'upgrade', upgrade: 'websocket', 'sec-websocket-version': '13', 'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==' };

/** Passes connections on, as whichever user runs it. */
const RELAY = `
import asyncio, sys
async def copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()
async def relay(reader, writer):
    try:
        theirs = await asyncio.open_connection("127.0.0.1", sys.argv[2])
    except OSError:
        return writer.close()
    await asyncio.gather(copy(reader, theirs[1]), copy(theirs[0], writer), return_exceptions=True)
async def main():
    server = await asyncio.start_server(relay, "127.0.0.1", sys.argv[1])
    print("ready", flush=True)
    await server.serve_forever()
asyncio.run(main())
`;

function status(port, path, headers) {
  return new Promise((done, fail) => {
    const asked = request({ host: '127.0.0.1', port, path, headers, agent: false }, (response) => done(response.resume().statusCode));
    asked.on('upgrade', (response, socket) => done(socket.destroy() && response.statusCode)).on('error', fail).end();
  });
}

test('other sites are refused, and the token lets an app in', async (t) => {
  const world = await World.create(t);
  await world.serve();
  const { port } = world;
  const token = readFileSync(join(world.home, 'token'), 'utf8');
  for (const name of ['token', 'docent.db']) assert.equal(statSync(join(world.home, name)).mode & 0o777, 0o600);
  const elsewhere = { origin: 'http://example.invalid' };
  for (const [headers, expected] of [
    [{}, 200],
    [{ host: 'localhost:8000', origin: 'http://localhost:8000' }, 200],
    [elsewhere, 403],
    [{ origin: 'null' }, 403],
    [{ origin: `http://127.0.0.1:${port + 1}` }, 403],
    [{ host: `example.invalid:${port}` }, 403],
    [{ host: `example.invalid:${port}`, authorization: `Bearer ${token}` }, 403],
    [{ ...elsewhere, authorization: 'Bearer wrong' }, 403],
    [{ ...elsewhere, authorization: `Bearer ${token}` }, 200],
    [UPGRADE, 101],
    [{ ...UPGRADE, ...elsewhere }, 403],
    [{ ...UPGRADE, ...elsewhere, 'sec-websocket-protocol': `docent, docent.token.${token}` }, 101],
  ]) {
    assert.equal(await status(port, headers.upgrade ? '/ws' : '/status', headers), expected, JSON.stringify(headers));
  }
  await assert.rejects(status(port - 1, '/status'), /ECONNREFUSED/);
  assert.match((await fetch(world.url)).headers.get('content-security-policy'), /default-src 'none'.*frame-ancestors 'none'/);
});

test('another user of the machine is refused', { skip: process.getuid() !== 0 && 'only root can be another user' }, async (t) => {
  const world = await World.create(t);
  await world.serve();
  const curl = (uid) => spawnSync('curl', ['-q', '-s', '--noproxy', '*', '-o', '/dev/null', '-w', '%{http_code}', `${world.url}/status`], { uid, cwd: '/', encoding: 'utf8' }).stdout;
  assert.deepEqual([curl(0), curl(65534)], ['200', '403']);
});

test("a page behind another user's relay pairs with a code, once", { skip: process.getuid() !== 0 && 'only root can be another user' }, async (t) => {
  const world = await World.create(t);
  world.repo().write({ 'a.txt': 'secret\n' });
  const { stdout, stderr } = await world.run(['--json', '--no-wait', '--no-open'], { env: { WSL_DISTRO_NAME: 'Debian' } });
  const [{ url }, [, code]] = [JSON.parse(stdout), stderr.match(/asks for a code, enter (\S+)/)];
  const port = await freePort();
  const relay = spawn('python3', ['-c', RELAY, port, world.port], { uid: 65534, cwd: '/', env: { PATH: '/usr/bin:/bin' } });
  t.after(() => relay.kill());
  await once(relay.stdout, 'data');
  for (const [path, headers] of [['/'], ['/status'], ['/daemon'], ['/ws', UPGRADE], ['/status', { authorization: 'Bearer ' }]]) assert.equal(await status(port, path, headers), 403, path);
  assert.equal((await fetch(`http://127.0.0.1:${port}/api/pairing-code`, { method: 'POST' })).status, 403);

  await world.window();
  const window = new Window(await world.context.newPage());
  const enter = async (code) => (await window.page.getByLabel('Code').fill(code), window.press('Enter'));
  await window.page.goto(url.replace(`localhost:${world.port}`, `127.0.0.1:${port}`));
  await enter('22222-22222');
  await window.page.getByText('That code is wrong').waitFor();
  await enter(code.toLowerCase());
  await window.sees('+ secret');
  await window.page.reload();
  await window.sees('+ secret');
  assert.equal((await fetch(`http://127.0.0.1:${port}/pair`, { method: 'POST', body: code })).status, 403);
  const token = readFileSync(join(world.home, 'token'), 'utf8');
  assert.ok(!(await window.page.evaluate(() => JSON.stringify(localStorage) + location.href)).includes(token));
  assert.deepEqual(await world.context.cookies(), []);

  await world.killDaemon();
  await window.sees('disconnected');
  await window.enter('c', 'Between two daemons');
  await world.json(['daemon', 'start']);
  await enter((await world.json(['daemon', 'pair'])).code);
  await until(async () => (await world.run(['comments'])).stdout.includes('Between two daemons'));
});

test('escape sequences and markup are shown as text, and nothing is fetched from elsewhere', async (t) => {
  const world = await World.create(t);
  const nasty = '\x1b[2J\x1b]0;title\x07\x9b31m\u202e<img src=x onerror=alert(1)>';
  const shown = '<ESC>[2J<ESC>]0;title<U+0007><U+009B>31m<U+202E><img src=x';
  world.repo({ [`f${nasty}.js`]: `before\n${nasty}\rafter\n` });
  const { url, sessionId } = await world.open(['walk', '-'], { input: JSON.stringify([{ file: `f${nasty}.js`, title: nasty, note: nasty }]) });
  const window = await world.window(url);
  await window.sees('before', '<CR>after');
  await window.press('c');
  assert.equal(await window.page.locator('img').count(), 0);
  await window.page.keyboard.insertText(nasty);
  await window.press('Enter');
  await window.lacks('not sent yet', { beside: '💬 you' });
  assert.equal((await window.rows()).filter((row) => row.includes(shown)).length, 5);
  for (const command of [['comments'], ['session', 'get'], ['session', 'review', '--include-notes'], ['session', 'context'], ['session', 'wait', sessionId, '--timeout', 0]]) {
    const { stdout } = await world.run(command);
    assert.ok(stdout.includes(shown) && !['\x1b', '\x07', '\x9b', '\u202e'].some((c) => stdout.includes(c)), stdout);
  }
  const fetched = await window.page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => new URL(name).origin));
  assert.deepEqual([...new Set(fetched)], [world.url]);
});

test('CJK, emoji and tabs line up', async (t) => {
  const world = await World.create(t);
  world.repo().write({ 'w.txt': ['12345678|a', '中文字符|b', '😀🫠👍🏽👍🏽|c', '\t\t|d', 'e\u0301中\t\t|e', 'ｶﾞ❤️x\t|f'].join('\n') });
  const window = await world.review();
  const columns = new Set();
  for (const letter of 'abcdef') columns.add((await window.cell(`|${letter}`)).column);
  assert.equal(columns.size, 1, [...columns].join());
});

test('a stuck grammar costs one file its colours', async (t) => {
  const world = await World.create(t);
  const repo = world.repo().write({ 'a.js': 'let a = 1;\n' });
  const window = await world.review();
  const isColoured = async (keyword, plain) => (await window.cell(keyword)).ink !== (await window.cell(plain)).ink;
  await until(() => isColoured('let a', '= 1'));
  // A stopped worker is, to the daemon, one that loops.
  const worker = spawnSync('pgrep', ['-P', String(world.daemonPid), '-f', 'colour-worker'], { encoding: 'utf8' }).stdout;
  process.kill(Number.parseInt(worker), 'SIGSTOP');
  repo.write({ 'b.py': 'import stuck\n', 'c.rs': 'fn main() {}\n' });
  await window.sees('import stuck', 'fn main');
  await until(() => isColoured('fn main', '{}'));
  assert.equal(await isColoured('import stuck', 'stuck'), false);
  assert.match(readFileSync(join(world.home, 'daemon.log'), 'utf8'), /b\.py is left without colours: no answer/);
});

test('.git is byte for byte the same after a review, and no configured program runs', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 9), 'touched.txt': 'same\n', '.gitattributes': '*.txt diff=spy\n' });
  repo.replace('a.txt', 'a 1', 'stashed').git('stash');
  repo.replace('a.txt', 'a 5', 'five').write({ 'new.txt': 'new\n' });
  utimesSync(repo.file('touched.txt'), 1e9, 1e9);
  const spy = world.write({ spy: `#!/bin/sh\ntouch ${world.folder}/ran\n` }).file('spy');
  chmodSync(spy, 0o755);
  for (const key of ['core.fsmonitor', 'diff.external', 'diff.spy.textconv', 'diff.spy.command']) repo.git('config', key, spy);
  const fingerprint = () => readdirSync(repo.file('.git'), { recursive: true }).sort().map((name) => {
    const [path, found] = [repo.file(`.git/${name}`), statSync(repo.file(`.git/${name}`))];
    return [name, found.mtimeMs, found.isFile() && createHash('sha1').update(readFileSync(path)).digest('hex')];
  });
  const before = fingerprint();
  const window = await world.review();
  assert.doesNotMatch(await window.sees('five', '2 files'), /touched/);
  await window.enter('c', 'A comment');
  await window.press('q', 'Enter');
  await world.session('wait');
  for (const args of [['diff'], ['diff', '--staged'], ['show'], ['stash', 'show'], ['walk', '-']]) {
    await world.session('review', (await world.open(args, { input: '[{"file":"a.txt"}]' })).sessionId, '--include-patch');
  }
  await world.run(['comments']);
  assert.deepEqual(fingerprint(), before);
  assert.equal(existsSync(join(world.folder, 'ran')), false);
});

test('a port that the user named and is taken is an error', async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'a\n' });
  const asked = [];
  const other = createServer((incoming, response) => asked.push(incoming.headers) && response.end('not docent')).listen(world.port, '127.0.0.1');
  t.after(() => other.close());
  assert.match(await world.fails(['--no-wait']), /port \d+ is taken.*DOCENT_PORT/);
  assert.match(await world.fails(['session', 'list']), /another program holds port[^]*DOCENT_PORT/);
  assert.deepEqual(asked, []);
});

test('BROWSER is launched wherever it is set, unless a window is idle', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' });
  const log = join(world.folder, 'opened');
  const BROWSER = world.write({ browser: `#!/bin/sh\necho "$1" >> ${log}\n`, opened: '' }).file('browser');
  chmodSync(BROWSER, 0o755);
  const env = { BROWSER, SSH_CONNECTION: 'x' };
  await world.serve({ env });
  assert.match((await world.run(['--no-wait'])).stderr, /ssh -L/);
  assert.match((await world.run(['--no-wait'], { env: { DISPLAY: ':99', SSH_CONNECTION: 'x' } })).stderr, /ssh -L/);
  await world.run(['--no-wait', '--no-open'], { env });
  const opened = await world.json(['--no-wait'], { env });
  await until(() => readFileSync(log, 'utf8'));
  const walk = await world.walk({ action: 'start', steps: [{ file: repo.file('a.txt') }] });
  await until(() => readFileSync(log, 'utf8').includes(walk.url));
  await (await world.window(opened.url)).sees('No changes');
  await world.json(['--no-wait'], { env });
  assert.equal(readFileSync(log, 'utf8'), `${opened.url}\n${walk.url}\n`);
});
