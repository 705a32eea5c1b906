import assert from 'node:assert/strict';
import { readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../support/browser.js';
import { listen } from '../support/model.js';
import { World, numbered } from '../support/world.js';

async function reviewing(t) {
  const world = await World.create(t);
  const repo = world.repo().write({ 'a.txt': numbered('a', 30) });
  const window = await world.review();
  await window.sees('a 1;');
  return { world, repo, window };
}

const summaries = async (world) => (await world.json(['comments', '--all'])).comments.map(({ summary }) => summary);

test('a window outlives a killed daemon, and delivers what it took meanwhile, once', async (t) => {
  const { world, repo, window } = await reviewing(t);
  await window.enter('c', 'before');
  await window.lacks('not sent yet', { beside: /💬 you.*\n.*before/ });
  await world.killDaemon();
  await window.sees('disconnected');
  assert.deepEqual(await summaries(world), ['before']);
  await window.click('a 5;');
  await window.enter('c', 'meanwhile');
  await window.sees('meanwhile', '1 unsent');
  repo.replace('a.txt', 'a 1;', 'new\na 1;');
  await world.open();
  const second = await world.window(window.page.url());
  await window.lacks('disconnected', { beside: 'meanwhile' });
  await window.lacks('not sent yet', { beside: 'meanwhile' });
  await second.sees('meanwhile');
  assert.deepEqual((await world.session('comment', 'list')).map(({ summary, line }) => [summary, line]), [['before', 2], ['meanwhile', 6]]);
});

test('what was unsent outlives its tab, and so does finishing', async (t) => {
  const { world, window } = await reviewing(t);
  await world.killDaemon();
  await window.sees('disconnected');
  await window.enter('c', 'left behind');
  await window.press('q', 'Enter');
  await window.sees('2 unsent');
  await window.page.close();
  await world.serve();
  await world.window();
  assert.deepEqual((await world.session('wait', window.sessionId)).comments.map(({ summary }) => summary), ['left behind']);
});

test('a finish that waited in a window does not pass edits that were made after it', async (t) => {
  const { world, repo, window } = await reviewing(t);
  for (const edit of [() => {}, () => repo.replace('a.txt', 'a 2;', 'unseen;')]) {
    await world.open();
    await window.sees('a 1;');
    await window.enter('R', 'Before');
    // Until the checks have come, the window cannot name the content that its finish is about.
    await window.press('q');
    await window.lacks('Still checking', { beside: 'Summary' });
    await world.killDaemon();
    await window.sees('disconnected');
    await window.press('Enter');
    await window.sees('The daemon has stopped');
    await pause(50);
    const isEdited = edit();
    // The window comes back only once the session has been opened again.
    await world.context.setOffline(true);
    await world.open();
    await world.context.setOffline(false);
    if (isEdited) await window.sees('unseen;', 'it is open again');
    assert.equal((await world.session('wait', '--timeout', isEdited ? 0 : 30)).finished, !isEdited);
  }
  await window.press('q', 'Enter');
  assert.equal((await world.session('wait')).comments.filter((comment) => comment.new).length, 1);
});

test("a walk's comments are there after kill -9", async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'a\n' });
  const window = await world.review(['walk', '-'], { input: '[{"file":"a.txt"}]' });
  await window.sees('1/1');
  await window.enter('c', '还在');
  await window.lacks('not sent yet', { beside: '还在' });
  await window.page.close();
  await world.killDaemon();
  await world.serve();
  assert.equal((await world.walk({ action: 'get-comments' })).comments[0].text, '还在');
});

test('restart loses nothing: not the place, the window, or a command that is waiting', async (t) => {
  const { world, window } = await reviewing(t);
  const command = world.start([]);
  await until(() => command.stderr);
  await world.session('navigate', '--file', 'a.txt', '--new-line', 20);
  assert.match(await world.fails(['daemon', 'restart']), /1 window\(s\) are attached[^]*--yes/);
  const { restarted, before, after } = await world.json(['daemon', 'restart', '--yes']);
  assert.deepEqual([restarted, after.direction, after.attachedSessions[0].sessionId], [true, 'matched', window.sessionId]);
  assert.notEqual(before.daemon.pid, after.daemon.pid);
  assert.equal((await world.session('context')).cursor.line, 20);
  await until(async () => (await world.session('get')).windows === 1);
  await window.enter('c', 'After the restart');
  await window.press('q', 'Enter');
  assert.match((await command.done).stdout, /a\.txt:20[^]*After the restart/);
});

test("a dead daemon's address is never taken for the next one's", async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'a\n' });
  for (let round = 0; round < 20; round++) {
    await Promise.all([world.open(), world.open(), world.open()]);
    await (round % 2 ? world.killDaemon() : world.run(['daemon', 'stop']));
  }
  assert.equal((await world.open()).url.startsWith(world.url), true);
});

test('the daemon keeps nothing of the command that started it', { skip: process.platform !== 'linux' }, async (t) => {
  const world = await World.create(t);
  const [first, second] = ['first', 'second'].map((name) => world.repo({ [name]: 'old\n' }, name).write({ [name]: 'new\n' }));
  await world.open([], { env: { GIT_DIR: first.file('.git'), GIT_WORK_TREE: first.path, GIT_INDEX_FILE: first.file('.git/index') } });
  assert.equal(readlinkSync(`/proc/${world.daemonPid}/cwd`), '/');
  const { sessionId } = await world.open(['diff'], { cwd: second });
  assert.deepEqual((await world.session('review', sessionId)).files.map(({ path, status }) => [path, status]), [['second', 'modified']]);
  assert.match(await world.fails(['daemon', 'serve']), /already running/);
});

test('a daemon of another build is named by the command and by the window', async (t) => {
  const { world, window } = await reviewing(t);
  // Stands in front of the real daemon, and makes the command and the daemon each look older to the other.
  let daemonVersion = 0;
  const front = createServer(async (request, response) => {
    const headers = { authorization: request.headers.authorization, 'docent-version': '0' };
    const real = await fetch(`${world.url}${request.url}`, { method: request.method, headers });
    response.writeHead(real.status).end((await real.text()).replace(/"daemonVersion":\d+/, `"daemonVersion":${daemonVersion}`));
  }).listen(0, '127.0.0.1');
  t.after(() => front.close());
  await until(() => front.address());
  const [path, env] = [join(world.home, 'daemon.json'), { DOCENT_PORT: '' }];
  const real = readFileSync(path);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(real), port: front.address().port }));
  for (const [version, direction, action] of [[0, 'client-newer', 'restart-daemon'], [99, 'client-older', 'use-newer-docent']]) {
    daemonVersion = version;
    const { code, stdout } = await world.run(['session', 'list', '--json'], { env });
    const { kind, daemon, cli, attachedSessions, recommendedAction } = JSON.parse(stdout).error;
    assert.deepEqual([code, kind, daemon.daemonVersion, cli.daemonVersion, attachedSessions.count, recommendedAction], [1, 'daemon-build-mismatch', version, 3, 1, action]);
    assert.equal((await world.json(['daemon', 'status'], { env })).direction, direction);
  }
  writeFileSync(path, real);

  let rewrite = (frame) => frame.replace(/"daemonVersion":\d+/, '"daemonVersion":99');
  await window.page.routeWebSocket(/\/ws$/, (socket) => socket.connectToServer().onMessage((frame) => socket.send(rewrite(frame))));
  await window.page.reload();
  await window.sees(/window [\d.]+ \(3\), daemon [\d.]+ \(99\)/);
  rewrite = (frame) => frame.replace(/"page":"\w+"/, '"page":"newer"');
  const reloaded = window.page.waitForEvent('load');
  await world.json(['daemon', 'restart', '--yes']);
  await reloaded;
  await window.sees('a 1;');
});

test('only the daemon logs by default, and DOCENT_LOG has both say more', async (t) => {
  const world = await World.create(t);
  const debug = { env: { DOCENT_LOG: 'debug' } };
  assert.doesNotMatch(await world.fails(['session', 'get']), /DEBUG/);
  assert.match(await world.fails(['session', 'get'], debug), /DEBUG the command failed: no docent daemon/);

  for (const options of [{}, debug]) {
    const daemon = await world.serve(options);
    const socket = connect(world.port, '127.0.0.1').end('This is not HTTP\r\n\r\n');
    await socket.toArray();
    if (options === debug) await until(() => daemon.stderr.includes('DEBUG serving a connection'));
    rmSync(join(world.home, 'token'));
    await world.json(['daemon', 'stop']);
    const { stderr } = await daemon.done;
    assert.match(stderr, /WARN docent's files were deleted/);
    assert.equal(stderr.includes('DEBUG'), options === debug);
  }
});

test('a daemon that cannot start says why, whatever it logs after that', async (t) => {
  const world = await World.create(t);
  const other = createServer().listen(world.port, '127.0.0.1');
  t.after(() => other.close().closeAllConnections());
  await until(() => other.address());
  const { stdout } = await world.run(['daemon', 'start', '--json'], { env: { DOCENT_LOG: 'debug' } });
  assert.equal(JSON.parse(stdout).error.message, `port ${world.port} is taken by another program. Set DOCENT_PORT to a free port, or unset it.`);
});

test('a command reaches the daemon with no certificates, and never through a proxy', async (t) => {
  const world = await World.create(t);
  const seen = [];
  const proxy = await listen(t, (request, response) => response.end(String(seen.push(request.url))));
  const env = { http_proxy: proxy, ALL_PROXY: proxy, SSL_CERT_FILE: join(world.folder, 'none'), SSL_CERT_DIR: join(world.folder, 'none') };
  await world.json(['daemon', 'start'], { env });
  assert.deepEqual([(await world.json(['daemon', 'status'], { env })).running, seen], [true, []]);
});
