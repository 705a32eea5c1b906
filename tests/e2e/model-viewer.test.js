import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { findings, scriptedModel } from '../support/model.js';
import { World, numbered } from '../support/world.js';

async function reviewing(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.js': numbered('// line', 30), 'lib.js': 'export function fetchUser(id) {\n  return users[id];\n}\n' });
  repo.replace('a.js', '// line 5;', 'const user = fetchUser(userId);');
  const window = await world.review();
  await window.sees('fetchUser');
  return { world, repo, window };
}

test('a key has the model review, and the person keeps or dismisses each finding', async (t) => {
  const { world, window } = await reviewing(t);
  await window.press('P');
  await window.sees('no model is configured', '[model]');
  await window.press('Escape');
  const model = await scriptedModel(t, world, (reply) => reply.say(findings(['a.js', 5, 'Keep me', 'error'], ['a.js', 6, 'Dismiss me'], ['a.js', 7, 'Undecided'])));
  await window.press('P');
  await window.sees(/scripted · line 5 · error · keep or dismiss\n.*Keep me/, 'Undecided');
  await window.press('P');
  await until(() => model.requests[0].isClosed);
  await window.sees(/cancelled/i);
  await window.press('Escape', '}', 'a');
  await window.sees('· kept');
  await window.press('}', 'x');
  await window.lacks('Dismiss me', { beside: ['Keep me', 'Undecided'] });
  await window.press('q');
  await window.sees('1 comment for the agent', /have not kept.*\n +warning +a\.js:7 +Undecided/);
  await window.press('Enter');
  assert.deepEqual((await world.session('wait')).comments.map(({ summary, severity }) => [summary, severity]), [['Keep me', 'error']]);
});

test('finishing stops the model, and its report does not bring the viewer back', async (t) => {
  const { world, window } = await reviewing(t);
  const model = await scriptedModel(t, world, (reply) => reply.say('{'));
  await window.press('P');
  await until(() => model.requests.length);
  await window.press('q', 'Enter');
  await until(() => model.requests[0].isClosed);
  await world.session('wait');
  await window.sees('Waiting for something to review');
});

test('a commit message streams into a box, to edit and copy', async (t) => {
  const { world, repo, window } = await reviewing(t);
  repo.git('add', '.');
  await scriptedModel(t, world, 'Fetch the user\n\nIt was missing.');
  await window.press('M');
  await until(async () => (await window.field.inputValue()).endsWith('missing.'));
  await window.lacks('asking the model', { beside: 'a.js' });
  await window.page.keyboard.type(' Really.');
  await window.press('Enter');
  assert.equal(await window.copied(), 'Fetch the user\n\nIt was missing. Really.');
});

test('a key looks up a name on the line, in the files as they are now', async (t) => {
  const { window } = await reviewing(t);
  // Keywords are told from names by their colours.
  await until(async () => (await window.cell('const')).ink !== (await window.cell('userId')).ink);
  await window.press('j', '*');
  await window.sees(/definition +lib\.js:1[^]*return users\[id\];[^]*use +a\.js:5/);
  await window.press('l');
  await window.sees(/definition +a\.js:5/);
  await window.press('Enter');
  await window.cursorOn('+ const user');
});
