// Sends the daemon what a real window and a real agent send, with values changed at random.
// DOCENT_FUZZ_SECONDS makes it go on for that long, from a new seed.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Socket } from '../support/socket.js';
import { World, numbered } from '../support/world.js';

const ODD = [0, 1, 2, 31, 64, 65, -1, 0.5, 2 ** 26, 2 ** 31, 2 ** 32 - 2, 2 ** 32 - 1, 2 ** 53, '', ' ', 'old', 'new', 'a.txt', '中\0\x1b\r\n', null, true, false, [], {}];
const seconds = Number(process.env.DOCENT_FUZZ_SECONDS ?? 0);

/** Ids do not fit a double, so they are carried in strings. */
const parse = (frame) => JSON.parse(frame.replace(/(?<=[:,[])\d{16,}/g, '"#$&"'));
const write = (message) => JSON.stringify(message).replace(/"#(\d+)"/g, '$1');
const places = (holder) => Object.entries(holder).flatMap(([key, value]) => [[holder, key], ...(value && typeof value === 'object' ? places(value) : [])]);

/** `send` gets each changed message, and `check` is called after every few. */
async function fuzz(t, samples, send, check) {
  const first = Number(process.env.DOCENT_FUZZ_SEED ?? (seconds ? Date.now() % 1e9 : 1));
  let seed;
  t.diagnostic(`DOCENT_FUZZ_SEED=${first}`);
  const pick = (list) => list[(seed = (seed * 48_271) % 2_147_483_647) % list.length];
  const [all, end] = [samples.flatMap(places), Date.now() + seconds * 1000];
  for (let round = 0; round < 20 || Date.now() < end; round++) {
    for (let count = 0; count < 20; count++) {
      // A seed for each message, so that a sample which differs from run to run changes no other.
      seed = 1 + (((first + round * 20 + count) * 2_654_435) % 2_147_483_646);
      const message = structuredClone(pick(samples));
      for (let changes = pick([0, 1, 1, 2, 3]); changes > 0; changes--) {
        const [holder, key] = pick(places(message));
        const alike = all.filter((place) => place[1] === key).map(([other]) => other[key]);
        holder[key] = structuredClone(pick(pick([ODD, ODD.filter((odd) => typeof odd === typeof holder[key]), alike].filter((list) => list.length))));
      }
      await send(message, `${round}-${count}`);
    }
    await check(round);
  }
}

/** How many a window sends depends on timing, but which kinds does not. */
function oneOfEach(messages) {
  const kind = (message) => write(message.Do?.deed ?? message).match(/(?<=")[A-Z][A-Za-z]+(?=")/g).slice(0, message.Do?.deed.Add ? 2 : 1).join();
  return [...new Map(messages.toReversed().map((message) => [kind(message), message]))].sort().map(([, message]) => message);
}

/** A walk and a change, and all that a window said while a person worked through them. */
async function used(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 200), 'gone.txt': 'gone\n' });
  repo.replace('a.txt', 'a 5;', 'five;').replace('a.txt', 'a 150;\n', '').write({ 'new.rs': 'fn 新() {}\n' }).git('rm', '-q', 'gone.txt');
  const window = await world.review(['walk', '-'], { input: '[{"file":"a.txt","start":3,"end":8},{"file":"new.rs"}]' });
  const said = new Set();
  window.page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => said.add(payload)));
  await window.page.reload();
  await window.sees('five;');
  await window.enter('c', 'On a step');
  await window.press('o');
  await window.sees('+ five;');
  for (const key of ['c', 'r', 'e', 'C', 'R']) await window.enter(key, `By ${key}`);
  await window.press('v', 'j', 'Escape', 'a', 'A', 'A', 'i', 'z', 'L', '{', 'x', 'x', 'D', 'D');
  await window.enter('/', 'five');
  await window.sees('/five: 1 line');
  await window.press('Escape', 'o');
  await window.sees('1/2');
  await window.press('q', 'Enter');
  await world.session('wait');
  await window.page.close();
  return { world, walk: window.sessionId, change: (await world.open()).sessionId, said: oneOfEach([...said].map(parse)) };
}

test("no frame on a window's socket makes the daemon panic or hang", async (t) => {
  const { world, walk, change, said } = await used(t);
  assert.ok(['Want', 'Focus', 'Visit', 'Search', 'Flip', 'Do'].every((kind) => said.some((message) => message === kind || message[kind])));
  const socket = await Socket.window(t, world, change);
  const samples = [...said.filter((message) => message !== 'Flip'), { Flip: null }, ...[walk, change].flatMap((session) => Array(3).fill({ Switch: { session } }))];
  const send = (message, id) => socket.raw.send(write(message.Do?.deed ? { Do: { ...message.Do, id } } : message));
  await fuzz(t, samples, send, async (round) => {
    socket.send({ Do: { id: `check${round}`, session: change, deed: { Delete: { comment: 'none' } } } });
    await socket.take((frame) => frame.Done?.operation === `check${round}`);
    socket.frames.length = 0;
    for (const id of round % 10 ? [] : [walk, change]) {
      for (const command of ['context', 'approvals', 'get']) await world.session(command, id);
      await world.session('comment', 'clear', id, '--include-user', '--yes');
    }
  });
});

test('no patch makes the daemon or a window fail', async (t) => {
  const world = await World.create(t);
  const hunk = (old, oldCount, next, nextCount, ...lines) => ({ old, oldCount, next, nextCount, lines });
  const samples = [
    [hunk(1, 2, 1, 2, ' same', '-old', '+new'), hunk(9, 1, 8, 0, '-gone'), hunk(70, 0, 70, 1, '+中', '\\ No newline at end of file')],
    [hunk(0, 0, 1, 2, '+one', '+two')],
  ];
  const text = (hunks) => `--- a/x.js\n+++ b/x.js\n${hunks.map((one) => `@@ -${one?.old},${one?.oldCount} +${one?.next},${one?.nextCount} @@\n${[one?.lines].flat().join('\n')}\n`).join('')}`;
  const window = await world.review(['patch'], { input: text(samples[0]) });
  let [input, count] = ['', 0];
  const send = async (hunks) => {
    // Many files in one patch, each of which has been found to parse.
    if (count++ % 4 === 0 && (await world.run(['session', 'reload', '--', 'patch'], { input: text(hunks) })).code === 0) input += text(hunks);
  };
  await fuzz(t, samples, send, async (round) => {
    await world.json(['session', 'reload', '--', 'patch'], { input: `--- a/round${round}\n+++ b/round${round}\n@@ -1 +1 @@\n-a\n+b\n${input}` });
    await window.press('Home');
    assert.doesNotMatch(await window.sees(`round${round}`), /make no sense/);
    await window.press(']', 's', ']', 'z', 'i', ']', 'End', '[');
    input = '';
  });
});

test('no request makes the daemon panic or hang', async (t) => {
  const { world, walk, change } = await used(t);
  const [{ commentId }] = (await world.json(['comments', '--all'])).comments;
  const requests = [
    { command: 'navigate', file: 'a.txt', hunk: 1 },
    { command: 'navigate', file: 'a.txt', newLine: 5, oldLine: null, nextComment: false },
    { command: 'navigate', nextComment: true, prevComment: false },
    { command: 'comment-add', filePath: 'a.txt', newLine: 5, oldLine: null, endLine: 6, summary: 'Hm', focus: true },
    { command: 'comment-apply', comments: [{ filePath: 'gone.txt', hunk: 1, summary: 'Hm' }, { replyTo: commentId, summary: 'So' }] },
    { command: 'comment-resolve', commentId, summary: 'Done', file: 'new.rs', newLine: 1 },
    { command: 'comment-clear', yes: true },
    { command: 'highlight-add', file: 'new.rs', newLine: 1, start: 3, end: 4, focus: true },
    { command: 'review', file: 'a.txt', includePatch: true, includeNotes: true },
    ...['context', 'receipts', 'approvals', 'flags'].map((command) => ({ command })),
    { command: 'walk', action: 'start', cwd: world.cwd, steps: [{ file: 'a.txt', start: 1, end: 9, highlight: [2, '3-4'], title: 'T', note: 'N' }] },
    ...['next', 'prev', 'coverage', 'get-comments'].map((action) => ({ command: 'walk', action })),
  ];
  const headers = { authorization: `Bearer ${readFileSync(join(world.home, 'token'), 'utf8')}` };
  const [samples, done] = [requests.flatMap((request) => [walk, change].map((sessionId) => ({ ...request, sessionId }))), new Set()];
  const send = async (request) => {
    const body = write({ request, cwd: world.cwd, text: done.size % 2 === 0 });
    const response = await fetch(`${world.url}/api`, { method: 'POST', headers, body, signal: AbortSignal.timeout(30_000) });
    assert.ok(response.status < 500, `${body}: ${await response.text()}`);
    if (response.ok) done.add(request.command);
  };
  await fuzz(t, samples, send, () => {});
  assert.deepEqual(requests.filter(({ command }) => !done.has(command)), []);
});
