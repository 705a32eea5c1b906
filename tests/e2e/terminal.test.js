// docent on a tty, in a real tmux.

import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { Pane } from '../support/tmux.js';
import { World, numbered } from '../support/world.js';

async function changed(t, options) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 200) }).replace('a.txt', 'a 5;', 'five;');
  return { world, repo, pane: await Pane.open(t, world, options) };
}

const summaries = async (world) => (await world.session('comment', 'list', '--type', 'all')).map((comment) => comment.body);

test('the whole loop: comment, finish, and a second round, with only the comments on stdout', async (t) => {
  const { world, repo, pane } = await changed(t);
  pane.run('docent --terminal > ../notes.md; echo "status $?"');
  await pane.sees('+ five;');
  await world.session('navigate', '--file', 'a.txt', '--new-line', 5);
  await world.session('comment', 'add', '--file', 'a.txt', '--new-line', 5, '--summary', 'From the agent');
  await pane.sees('From the agent');
  await pane.comment('Spell it out');
  await pane.finish();
  await pane.sees('status 0');
  const notes = readFileSync(join(world.folder, 'notes.md'), 'utf8');
  assert.match(notes, /a\.txt:5[^]*five;[^]*Spell it out/);
  assert.ok(!notes.includes('\x1b'));

  repo.replace('a.txt', 'five;', 'FIVE;');
  pane.run('clear; docent --terminal --exit-code; echo "status $?"');
  await pane.sees('- five;', '+ FIVE;');
  pane.press('q');
  await pane.sees('2 unapproved lines', /^(?![^]*[Cc]hecking)/);
  pane.press('a');
  await pane.sees(/approved/i, 'status 0');
});

test('with no browser, a walk on stdin opens here, and git pages into the terminal', async (t) => {
  const { world, pane } = await changed(t);
  world.write({ 'steps.json': JSON.stringify([{ file: 'a.txt', start: 3, end: 8, title: 'First' }, { file: 'a.txt', start: 90, end: 92, title: 'Second' }]) });
  pane.run('docent walk - < ../steps.json; echo "status $?"');
  await pane.sees('First', 'five;');
  await world.walk({ action: 'next' });
  await pane.sees('Second', 'a 91;');
  await world.walk({ action: 'stop' });
  await pane.sees('the session was stopped', 'status 3');

  pane.run("clear; BROWSER=true git -c pager.diff='docent pager' diff");
  await pane.sees('+ five;', 'comment');
  assert.equal(pane.format('#{alternate_on}'), '1');
});

test('the editor has lines, Chinese, paste, word moves, undo, a suggestion and $EDITOR', async (t) => {
  const { world, pane } = await changed(t, { env: { EDITOR: '../edit' } });
  world.write({ edit: '#!/bin/sh\n[ -t 0 ] && [ -t 1 ] && echo edited >> "$1"\n' });
  chmodSync(join(world.folder, 'edit'), 0o755);
  pane.run('docent --terminal > /dev/null');
  await pane.click('five;');
  // With no field open, none of this may act as keys.
  pane.paste('qa');
  pane.press('c');
  await pane.sees('$EDITOR');
  pane.type('你好，世界');
  const rows = (await pane.sees('你好，世界')).split('\n');
  const row = rows.findIndex((line) => line.includes('你好'));
  assert.equal(pane.format('#{cursor_flag} #{cursor_x} #{cursor_y}'), `1 ${rows[row].indexOf('你') + 10} ${row}`);

  pane.press('C-j');
  pane.paste('one three\nlast');
  pane.press('Up', 'C-e', 'M-b');
  pane.type('two oops');
  pane.press('C-_', 'C-g');
  await pane.sees('one two three', 'edited');
  await pane.click('^S suggest');
  await pane.sees('Suggested replacement');
  pane.press('C-u');
  pane.type('FIVE');
  pane.press('Enter');
  await until(async () => (await summaries(world)).length === 1);
  const [comment] = await world.session('comment', 'list');
  assert.deepEqual([comment.summary, comment.suggestion, comment.line], ['你好，世界\none two three\nlast\nedited', 'FIVE', 5]);
});

test('a draft and an unsent comment outlast a kill, and a daemon that was killed is started again', async (t) => {
  const { world, pane } = await changed(t);
  pane.run('docent --terminal');
  await pane.sees('+ five;');
  const killed = world.daemonPid;
  process.kill(killed, 'SIGKILL');
  await pane.comment('After the kill');
  await until(async () => (await world.run(['session', 'comment', 'list', '--type', 'all'])).stdout.includes('After the kill'));
  assert.notEqual(world.daemonPid, killed);

  // One that was stopped stays stopped.
  await world.json(['daemon', 'stop']);
  await pane.sees('docent daemon start');
  await pane.comment('While it is away');
  pane.press('R');
  await pane.sees('$EDITOR');
  pane.type('Half a thought');
  await pane.sees('Half a thought');
  assert.equal((await world.json(['daemon', 'status'])).running, false);
  process.kill(pane.childPid, 'SIGKILL');

  const next = await Pane.open(t, world);
  next.run('docent --terminal');
  await next.sees('Half a thought', '$EDITOR');
  await until(async () => (await summaries(world)).includes('While it is away'));
});

test('the terminal is given back after Ctrl-C, Ctrl-Z and SIGTERM, and a hang-up ends the window', async (t) => {
  const { world, pane } = await changed(t);
  const atPrompt = pane.modes;
  const isGivenBack = () => until(() => pane.modes === atPrompt, () => `${pane.modes} to be ${atPrompt}`);
  const start = async (command) => {
    pane.run(`clear; ${command}`);
    await pane.sees('+ five;');
    assert.notEqual(pane.modes, atPrompt);
  };
  await start('docent --terminal; echo "status $?"');
  await pane.comment('So far');
  pane.press('C-c');
  await pane.sees('Not finished: its window was closed', 'So far', 'status 3');
  await isGivenBack();

  await start('docent --terminal');
  pane.press('C-z');
  await pane.sees('Stopped');
  await isGivenBack();
  await start('fg; echo "status $?"');
  process.kill(pane.childPid, 'SIGTERM');
  await pane.sees('status 143');
  await isGivenBack();

  await start('docent --terminal');
  const pid = pane.childPid;
  pane.tmux('new-window');
  pane.tmux('kill-pane', '-t', pane.id);
  await until(() => !existsSync(`/proc/${pid}/fd/0`));
  await until(async () => (await world.session('get')).windows === 0);
});

test("an agent's tty is never taken: it gets a pane in tmux, and otherwise an error or the URL", async (t) => {
  const { pane } = await changed(t);
  pane.run('CLAUDECODE=1 docent --timeout 0; TMUX= CLAUDECODE=1 docent --terminal; echo "status $?"');
  await pane.sees('No browser was launched', 'there is no terminal here that a person is at', 'status 1');

  pane.run('clear; CLAUDECODE=1 docent --terminal; echo "status $?"');
  await pane.sees('in a pane of tmux');
  assert.equal(pane.format('#{alternate_on} #{pane_active} #{window_panes}'), '0 1 2');
  const beside = pane.other('%1');
  await beside.sees('+ five;');
  await beside.comment('From beside');
  await beside.finish();
  await pane.sees('From beside', 'status 0');
  await until(() => pane.format('#{window_panes}') === '1');
});

test('an attached terminal stays, takes each review, and leaves alone one that is for another terminal', async (t) => {
  const { world, pane } = await changed(t);
  pane.run('docent attach; echo "status $?"');
  await pane.sees('Waiting for something to review');
  const waiting = world.start([]);
  await pane.sees('+ five;');
  await pane.comment('Attached');
  await pane.finish();
  assert.match((await waiting.done).stdout, /Attached/);
  await pane.sees('Sent: changes asked for');

  const other = await Pane.open(t, world);
  other.run('docent show --terminal');
  await other.sees('+ a 1;');
  await pane.sees('Waiting for something to review');
  await pane.click('q close');
  await pane.sees('status 0');
});

test('it follows a resize and the wheel, copies by OSC 52, and uses the colours that there are', async (t) => {
  const { repo, pane } = await changed(t);
  repo.write({ 'a.txt': numbered('b', 200) });
  pane.tmux('set-option', '-g', 'set-clipboard', 'on');
  const coloursWith = async (variables) => {
    pane.run(`clear; ${variables} docent --terminal`);
    await pane.sees('- a 3;');
    const screen = pane.text('-e');
    pane.press('C-c');
    await pane.sees('Not finished');
    return [...new Set(screen.match(/[34]8;[25];/g))].sort().join(' ');
  };
  assert.equal(await coloursWith('COLORTERM=truecolor'), '38;2; 48;2;');
  assert.equal(await coloursWith(''), '38;5; 48;5;');
  assert.equal(await coloursWith('NO_COLOR=1'), '');

  // tmux answers with the pane's own background.
  pane.tmux('set-option', '-p', 'window-style', 'bg=#ffffff');
  pane.run('clear; COLORTERM=truecolor docent --terminal');
  await until(() => pane.text('-e').includes('48;2;239;241;244'));
  await pane.click('a 3;');
  pane.press('y');
  await until(() => pane.tmux('list-buffers').includes('a 3;'));
  pane.type('\x1b[<65;60;10M'.repeat(10));
  await pane.sees('- a 50;');
  pane.tmux('resize-window', '-x', 60, '-y', 12);
  await until(() => pane.text().split('\n')[11].includes('finish'), () => pane.text());
});

test('what $EDITOR saved outlasts Ctrl-C in it, a byte that is not UTF-8, and a hang-up', async (t) => {
  const { world, pane } = await changed(t, { env: { EDITOR: '../edit' } });
  world.write({ edit: '#!/bin/sh\nprintf "caf\\351 " >> "$1"\necho saved it\nexec sleep 600\n' });
  chmodSync(join(world.folder, 'edit'), 0o755);
  pane.run('docent --terminal');
  await pane.sees('+ five;');
  pane.press('c', 'C-g');
  await pane.sees('saved it');
  pane.press('C-c');
  await pane.sees('caf\ufffd', '$EDITOR');
  pane.press('C-g');
  await pane.sees(/saved it[^]*saved it/);
  const pid = pane.childPid;
  pane.tmux('new-window');
  pane.tmux('kill-pane', '-t', pane.id);
  await until(() => !existsSync(`/proc/${pid}/fd/0`));
  const next = await Pane.open(t, world);
  next.run('docent --terminal');
  await next.sees(/caf\ufffd[^]*caf\ufffd/);
});

test('a window returns to its own review, says when that is elsewhere, and never denies an unsent comment', async (t) => {
  const { world, pane } = await changed(t);
  await world.open(['show']);
  pane.run('docent; echo "status $?"');
  await pane.sees('+ five;');
  const other = await Pane.open(t, world);
  other.run('docent --timeout 0');
  await other.sees('a window that was already open');

  pane.press('S');
  await pane.sees('go there');
  pane.press('Enter');
  await pane.sees('+ a 1;');
  await pane.finish();
  await pane.sees('+ five;');

  await world.json(['daemon', 'stop']);
  await pane.comment('Not there yet');
  pane.press('C-c');
  assert.doesNotMatch(await pane.sees('has not reached the daemon', 'status 1'), /No comments/);
});
