// Faults of the store and its disk: each is named, and nothing is lost or overwritten.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

const skip = spawnSync('unshare', ['-Urm', 'sh', '-c', 'mount -t tmpfs none /mnt && nsenter --version']).status !== 0 && 'needs user namespaces';
const comment = (summary) => ['session', 'comment', 'add', '--file', 'a.txt', '--new-line', 1, '--summary', summary];
const summaries = async (world) => (await world.json(['comments', '--all'])).comments.map(({ summary }) => summary);

async function reviewing(world) {
  world.repo().write({ 'a.txt': numbered('a', 30) });
  const window = await world.review();
  await window.sees('a 1;');
  await world.json(comment('Before'));
  return window;
}

/** Gives docent a home on a small disk that only it sees. `onDisk` runs a shell's command there. */
async function withOwnDisk(t) {
  const world = await World.create(t);
  mkdirSync(world.home);
  const holder = world.start(['-Urm', 'sh', '-c', 'mount -t tmpfs -o size=2m none "$DOCENT_HOME" && echo mounted && exec sleep 600'], { program: 'unshare' });
  await until(() => holder.stdout);
  const enter = `nsenter --target ${holder.child.pid} --user --mount --preserve-credentials`;
  const onDisk = (command) => execFileSync('sh', ['-c', `${enter} sh -c 'cd "$DOCENT_HOME" && ${command}'`], { env: world.env, encoding: 'utf8' });
  return { world: world.behind(`${enter} env -C "$PWD"`), onDisk };
}

test('on a full disk, the window keeps a comment until there is room, and what is stored can be read', { skip }, async (t) => {
  const { world, onDisk } = await withOwnDisk(t);
  const window = await reviewing(world);
  const fill = () => onDisk('cat /dev/zero >> filler 2>/dev/null || true');
  fill();
  assert.match(await world.fails(comment('Refused')), /disk is full/);
  await window.enter('c', 'Kept');
  await window.sees('Not saved yet', '1 unsent');
  await window.page.reload();
  await window.sees('Kept', '1 unsent');
  assert.deepEqual(await summaries(world), ['Before']);
  onDisk('rm filler');
  await window.lacks('unsent', { beside: 'Kept' });
  assert.deepEqual(await summaries(world), ['Before', 'Kept']);
  assert.doesNotMatch(onDisk('cat daemon.log'), /panicked/);

  await world.run(['daemon', 'stop']);
  fill();
  assert.match(await world.fails(['--no-wait']), /No space left|disk is full/);
  assert.deepEqual(await summaries(world), ['Before', 'Kept']);
});

test('a read-only store is named, is left as it is, and can be read', { skip }, async (t) => {
  for (const target of ['docent.db', '.']) {
    const { world, onDisk } = await withOwnDisk(t);
    await reviewing(world);
    await world.run(['daemon', 'stop']);
    const before = onDisk(`mount --bind -o ro ${target} ${target} && cksum docent.db`);
    assert.match(await world.fails(['--no-wait', 'diff', '--staged']), /read-?only/i);
    assert.deepEqual(await summaries(world), ['Before']);
    await world.run(['daemon', 'stop']);
    assert.equal(onDisk('cksum docent.db'), before);
  }
});

test('a store that is newer or damaged is named, and left as it is', async (t) => {
  const world = await World.create(t);
  await reviewing(world);
  await world.run(['daemon', 'stop']);
  const path = join(world.home, 'docent.db');
  const newer = readFileSync(path);
  // SQLite keeps `user_version` here.
  newer.writeUInt32BE(999, 60);
  for (const [bytes, cause] of [[newer, /written by a newer docent/], [Buffer.alloc(8192, 'x'), /docent\.db: file is not a database/]]) {
    writeFileSync(path, bytes);
    for (const command of [['--no-wait'], ['comments']]) assert.match(await world.fails(command), cause);
    assert.ok(readFileSync(path).equals(bytes));
  }
});

test('a home or a store that is deleted under the daemon is put back, with every comment', async (t) => {
  const world = await World.create(t);
  const window = await reviewing(world);
  const [pid, expected] = [world.daemonPid, ['Before']];
  for (const name of ['.', 'docent.db', 'docent.db-wal', 'token', 'address.lock']) {
    rmSync(join(world.home, name), { recursive: true, maxRetries: 3 });
    await window.enter('c', `Without ${name}`);
    await window.lacks('not sent yet', { beside: `Without ${name}` });
    expected.push(`Without ${name}`);
    assert.deepEqual([await summaries(world), world.daemonPid], [expected, pid]);
  }
  await window.page.close();
  await until(async () => (await world.session('get')).windows === 0);
  rmSync(world.home, { recursive: true, maxRetries: 3 });
  assert.deepEqual(await world.json(['daemon', 'stop']), { stopped: true });
  assert.deepEqual(await summaries(world), expected);
  rmSync(world.home, { recursive: true, maxRetries: 3 });
  assert.deepEqual([await summaries(world), existsSync(world.home)], [[], false]);
});
