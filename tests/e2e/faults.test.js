import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, renameSync } from 'node:fs';
import { connect } from 'node:net';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

async function reviewing(t, lines = 30) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', lines) }).replace('a.txt', 'a 5;', 'five;');
  const window = await world.review();
  await window.sees('five;');
  return { world, repo, window };
}

const comment = (summary) => ['session', 'comment', 'add', '--file', 'a.txt', '--new-line', 1, '--summary', summary];

test('after kill -9 at 100 moments, every acknowledged comment is there, once', async (t) => {
  const { world, window } = await reviewing(t);
  const windows = [window, await world.window(window.page.url())];
  await windows[1].sees('five;');
  const [owed, writers] = [[], []];
  let [isOver, seed] = [false, 1];
  for (const [index, each] of windows.entries()) {
    writers.push((async () => {
      for (let count = 0; !isOver && count < 150; count++, await pause(150)) {
        await each.enter('R', `window ${index} comment ${count}`);
        owed.push(`window ${index} comment ${count}`);
      }
    })());
  }
  writers.push((async () => {
    for (let count = 0; !isOver && count < 2000; count++, await pause(20)) {
      if ((await world.run(comment(`agent ${count}`))).code === 0) owed.push(`agent ${count}`);
    }
  })());
  for (let kill = 0; kill < 100; kill++) {
    await pause((seed = (seed * 48_271) % 2_147_483_647) % 300);
    await world.killDaemon();
    await world.open();
  }
  isOver = true;
  await Promise.all(writers);
  const stored = async () => (await world.session('comment', 'list')).map(({ summary }) => summary);
  await until(() => stored().then((found) => owed.every((summary) => found.includes(summary))));
  const found = await stored();
  assert.equal(new Set(found).size, found.length);
  assert.ok(owed.some((summary) => summary.startsWith('agent')));
});

test('an agent that stages and commits in a loop never meets a lock of ours', async (t) => {
  const { world, repo, window } = await reviewing(t);
  const reads = [];
  for (let round = 0; round < 60; round++) {
    reads.push(world.run(['session', 'review']));
    repo.write({ [`f${round % 5}.txt`]: `round ${round}\n` }).commit();
    await pause(10);
  }
  assert.deepEqual((await Promise.all(reads)).filter(({ code }) => code !== 0), []);
  await window.sees('60 commits', '+ round 59');
});

test('a branch switch and a rebase in mid-review lose nothing', async (t) => {
  const { world, repo, window } = await reviewing(t);
  await window.press('j');
  await window.enter('c', 'Mine');
  repo.git('switch', '-qc', 'topic');
  repo.commit();
  await window.sees('topic against main, 1 commit', 'Mine');
  repo.git('switch', '-q', 'main');
  assert.doesNotMatch(await window.sees('No changes'), /Mine/);
  repo.replace('a.txt', 'a 5;', 'upstream;').commit().git('switch', '-q', 'topic');
  assert.throws(() => repo.git('rebase', 'main'));
  await window.sees('Unresolved merge conflict', /\+ five;\n.*you · line 8\n.*Mine/);
  assert.equal((await world.session('comment', 'list'))[0].outdated, false);
});

test('a file that is replaced while it is read shows whole, as it ends up', async (t) => {
  const { repo, window } = await reviewing(t, 50_000);
  for (let round = 0; round < 60; round++) {
    repo.write({ '.git/draft': `version ${round}\n${numbered('a', round % 2 ? 50_000 : 10)}` });
    renameSync(repo.file('.git/draft'), repo.file('a.txt'));
    await pause(round % 20);
  }
  assert.doesNotMatch(await window.sees('+ version 59', '1 file  +1'), /⚠/);
});

const canLimitWatches = spawnSync('unshare', ['-Ur', 'sh', '-c', 'echo 1 > /proc/sys/user/max_inotify_watches']).status === 0;

test("at the watcher's limit the window says so, and commands still see the truth", { skip: !canLimitWatches && 'needs user namespaces' }, async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'old\n' }).write({ 'a.txt': 'new\n' });
  // The limit is set only inside a namespace of the daemon's own.
  const daemon = world.start(['-Ur', 'sh', '-c', `echo 1 > /proc/sys/user/max_inotify_watches && exec "${world.binary}" daemon serve`], { program: 'unshare' });
  await until(() => daemon.stderr.includes('Listening'));
  const window = await world.review();
  await window.sees('edits are not being followed', 'max_user_watches', '+ new');
  repo.write({ 'b.txt': 'later\n' });
  assert.equal((await world.session('review')).files.length, 2);
});

test('50 sessions, 20 windows of which one has stopped reading, and 10,000 comments', async (t) => {
  const { world, window } = await reviewing(t, 10_000);
  for (let index = 0; index < 49; index++) await world.open(['diff', '--', `p${index}`]);
  const hello = JSON.stringify({ Hello: { session: window.sessionId, came_from: null, reconnecting: false } });
  const stalled = connect(world.port, '127.0.0.1');
  t.after(() => stalled.destroy());
  stalled.on('error', () => {}).write(`GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${'A'.repeat(22)}==\r\n\r\n`);
  await new Promise((done) => stalled.once('data', () => done(stalled.pause())));
  // One text frame, masked with zeros.
  stalled.write(Buffer.concat([Buffer.from([0x81, 0x80 | hello.length, 0, 0, 0, 0]), Buffer.from(hello)]));
  await window.page.evaluate(() => {
    const greeting = JSON.stringify({ Hello: { session: null, came_from: null, reconnecting: false } });
    window.others = Array.from({ length: 18 }, () => Object.assign(new WebSocket(`ws://${location.host}/ws`), { onopen: ({ target }) => target.send(greeting) }));
  });
  await until(async () => (await world.json(['daemon', 'status'])).daemon.windows === 20);

  const comments = Array.from({ length: 10_000 }, (_, index) => ({ filePath: 'a.txt', newLine: index + 1, summary: `Comment ${index + 1} ${'words '.repeat(100)}` }));
  await world.json(['session', 'comment', 'apply', window.sessionId, '--stdin'], { input: JSON.stringify({ comments }) });
  await window.sees('10000 comments');
  await world.session('navigate', window.sessionId, '--file', 'a.txt', '--new-line', 9000);
  await window.cursorOn('a 9000;');
  await window.enter('c', 'One more');
  await window.lacks('not sent yet', { beside: 'One more' });
  assert.equal((await world.session('comment', 'list', window.sessionId)).length, 10_001);
  assert.equal((await world.session('list')).length, 50);
});

test('1,000 reloads leave memory flat', { skip: process.platform !== 'linux' }, async (t) => {
  const { world, window } = await reviewing(t);
  const used = (name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${world.daemonPid}/status`, 'utf8'))[1]);
  const reload = async (count) => {
    for (let round = 0; round < count; round++) await world.session('reload', '--', 'diff', ...(round % 2 ? ['HEAD'] : []));
    await window.sees('five;');
    await until(() => used('Threads') < 40);
    return used('RssAnon');
  };
  const [warm, after] = [await reload(200), await reload(800)];
  assert.ok(after < warm + 8192, `${warm} kB, then ${after} kB`);
});
