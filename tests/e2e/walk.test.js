import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

const CODE = `function greet(name) {\n  return "hello " + name;\n}\n${numbered('// filler', 200)}const last = 1;\n`;

/** A daemon, a window, and a walk of two steps in a repository with one edit. */
async function walking(t, steps) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.js': CODE, 'b.txt': numbered('row', 30) }).replace('a.js', 'hello', 'howdy');
  await world.open(['walk', '-'], { input: JSON.stringify([{ file: 'b.txt' }]) });
  await world.walk({ action: 'stop' });
  const window = await world.window();
  await window.sees('Waiting for something to review');
  const started = await world.walk({
    action: 'start',
    steps: steps?.(repo) ?? [
      { file: repo.file('a.js'), start: 1, end: 3, title: '功能标题', highlight: [2], note: 'First line\nSecond line' },
      { file: repo.file('b.txt'), start: '10', end: 999 },
    ],
  });
  assert.equal(started.ok, true, started.error);
  await window.sees(`1/${started.steps}`);
  return { world, repo, window, started };
}

const texts = async (world, more) => (await world.walk({ action: 'get-comments', ...more })).comments.map(({ text }) => text);

test('an agent posts a walk by curl, and gets back what the person wrote', async (t) => {
  const { world, repo, window, started } = await walking(t);
  assert.deepEqual([started.steps, started.clients], [2, 1]);
  const curl = (...args) => JSON.parse(execFileSync('curl', ['-sS', '--noproxy', '*', ...args], { encoding: 'utf8' }));
  assert.deepEqual(curl(`${world.url}/status`), { ws_port: world.port, http_port: world.port, clients: 1 });
  const screen = await window.sees('功能标题', 'a.js:1-3', 'First line\n', 'Second line', /2 ▶[▎ ] +return "howdy "/);
  assert.doesNotMatch(screen, /filler/);
  await until(async () => (await window.cell('function')).ink !== (await window.cell('(name')).ink);

  await window.press('c');
  assert.equal(await window.field.evaluate((field) => field === document.activeElement), true);
  await window.page.keyboard.insertText('  这里有个bug');
  await window.press('Shift+Enter', 'q', 'Enter');
  await window.sees(/}\n[^]*💬[^]*这里有个bug/, '1 comment');
  await window.enter('c', '   ');
  await window.press('Space');
  await window.sees('Step 2', 'b.txt:10-30', '2/2');
  await window.enter('c', 'second');
  const waiting = world.walk({ action: 'wait' });
  await window.press('q');
  await window.sees(/Summary[^]*1\. 功能标题[^]*这里有个bug[^]*2\. Step 2[^]*second/);
  await window.press('p');
  await window.sees('b.txt:10-30');
  await window.press('Escape', 'Enter');
  await window.sees('Waiting for something', /Sent.*2 comments/, 'An agent has taken it');

  const { finished, reason, comments } = await waiting;
  assert.deepEqual([finished, reason, comments.length], [true, 'finished', 2]);
  const { id, timestamp, ...first } = comments[0];
  const quote = 'function greet(name) {\n  return "howdy " + name;\n}';
  assert.deepEqual(first, { stepIndex: 0, stepTitle: '功能标题', file: repo.file('a.js'), lines: '1-3', text: '这里有个bug\nq', side: 'new', quote });
  assert.match(`${id} ${timestamp}`, /^\w+ \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  for (let again = 0; again < 2; again++) assert.deepEqual(curl('-d', '{"action":"get-comments"}', `${world.url}/terminal/walk`).comments, comments);
});

test('the wheel and a resize move through a long step', async (t) => {
  const { window } = await walking(t, (repo) => [{ file: repo.write({ 'c.txt': `${'wide '.repeat(60)}END\n${numbered('row', 300)}` }).file('c.txt') }, { file: repo.file('b.txt') }]);
  const top = async () => Number(/(\d+)[▎ ]+\w/.exec((await window.rows())[3])[1]);
  await window.sees('row 20;');
  assert.doesNotMatch(await window.sees('wide wide'), /END/);
  await window.page.mouse.move(300, 300);
  await window.page.mouse.wheel(5000, 0);
  await window.sees('wide END');
  await window.press('Home');
  await window.page.mouse.wheel(0, 200);
  await until(async () => (await top()) > 5);
  await window.page.setViewportSize({ width: 500, height: 300 });
  await until(async () => (await window.rows()).length < 20 && (await window.rows()).at(-1).includes('1/2'));
});

test('lines are selected by key or by drag, to comment on or to copy', async (t) => {
  const { world, window } = await walking(t);
  await window.press('n');
  await window.sees('row 10;');
  await window.press('J', 'v', 'j', 'j', 'k');
  await window.enter('c', 'by key');
  await window.drag('row 15;', 'row 17;');
  await window.press('Control+c');
  assert.equal(await window.copied(), 'row 15;\nrow 16;\nrow 17;');
  await window.drag('row 20;', 'row 18;');
  await window.enter('c', 'by drag');
  await window.press('v', 'Escape');
  await window.sees('2/2');
  const comments = await until(async () => (await world.walk({ action: 'get-comments' })).comments[1] && world.walk({ action: 'get-comments' }));
  assert.deepEqual(comments.comments.map(({ lines, quote }) => [lines, quote]), [['11-12', 'row 11;\nrow 12;'], ['18-20', 'row 18;\nrow 19;\nrow 20;']]);
});

test('a comment can be edited and deleted, and a draft outlasts Esc and a reload', async (t) => {
  const { world, window } = await walking(t);
  await window.enter('c', 'first');
  await window.enter('e', ' and more');
  await until(async () => (await texts(world))[0] === 'first and more');
  await window.press('D');
  await window.sees('again to delete');
  await window.press('D');
  await until(async () => (await texts(world)).length === 0);

  await window.press('c');
  await window.page.keyboard.type('half a thought');
  await window.page.reload();
  assert.equal(await window.field.inputValue(), 'half a thought');
  await window.press('Escape', 'q');
  await window.sees('Draft, not sent', 'half a thought');
  await window.press('p');
  await window.enter('c', ', finished');
  await until(async () => (await texts(world))[0] === 'half a thought, finished');
});

test("the Enter that confirms an input method's candidate does not submit", async (t) => {
  const { world, window } = await walking(t);
  const devtools = await window.page.context().newCDPSession(window.page);
  await window.press('c');
  await devtools.send('Input.imeSetComposition', { text: 'nihao', selectionStart: 5, selectionEnd: 5 });
  await devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 229 });
  await devtools.send('Input.insertText', { text: '你好' });
  assert.equal(await window.field.inputValue(), '你好');
  await window.press('Enter');
  await until(async () => (await texts(world))[0] === '你好');
});

test('a refused start names the step and field, and leaves the walk alone', async (t) => {
  const { world, repo, window, started } = await walking(t);
  const file = repo.file('b.txt');
  execFileSync('mkfifo', [repo.file('pipe')]);
  repo.write({ 'x.bin': Buffer.from([0, 1, 2]) });
  for (const [body, error] of [
    ['{"action":', /^invalid JSON$/],
    [{ action: 'dance' }, /^unknown action: dance$/],
    [[], /at least one step/],
    [[{ file }, { start: 1 }], /^step 2: file: is required/],
    [[{ file: 'b.txt' }], /^step 1: file: .*relative path.*cwd/],
    [[{ file: `${file}.no` }], /^step 1: file: .*no such file/],
    [[{ file: repo.path }], /is a folder/],
    [[{ file: repo.file('pipe') }], /not a regular file/],
    [[{ file: '/dev/zero' }], /not a regular file/],
    [[{ file: repo.file('x.bin') }], /binary/],
    [[{ file, start: 31 }], /^step 1: start: line 31 is past the end.* 30 lines/],
    [[{ file, start: 0 }], /^step 1: start: 0 is not a line number/],
    [[{ file, start: 5, end: 4 }], /^step 1: end:/],
    [[{ file, highlight: ['x'] }], /^step 1: highlight:/],
    [[{ file, title: 7 }], /^step 1: title:/],
    [Array(2001).fill({ file }), /at most 2,000 steps/],
    [[{ file, note: 'x'.repeat(17 << 20) }], /at most 16 MiB/],
  ]) {
    const reply = await world.walk(Array.isArray(body) ? { action: 'start', steps: body } : body);
    assert.match(reply.error, error);
    assert.ok(reply.ok === false && reply.status >= 400 && reply.status < 500, reply.error);
  }
  await window.sees('功能标题');

  const waiting = world.walk({ action: 'wait', sessionId: started.sessionId });
  const steps = [{ file: 'b.txt', end: 9, highlight: ['2', '4-5'] }, { file: '~/repo/a.js' }, ...Array(1998).fill({ file })];
  assert.equal((await world.walk({ action: 'start', cwd: repo.path, steps })).steps, 2000);
  const screen = await window.sees('1/2000', 'row 9;');
  assert.deepEqual(screen.match(/\d+(?= ▶)/g), ['2', '4', '5']);
  assert.equal((await waiting).reason, 'replaced');
});

test("two agents never read each other's comments", async (t) => {
  const { world, repo, window, started } = await walking(t);
  await window.enter('c', 'for the first');
  const other = world.repo({ 'o.txt': 'other\n' }, 'other');
  const second = await world.walk({ action: 'start', steps: [{ file: other.file('o.txt'), title: 'Elsewhere' }] });
  await window.sees('功能标题', 'S switches to other walk: Elsewhere');
  await (await world.window(second.url)).sees('Elsewhere');
  const refused = await world.walk({ action: 'get-comments' });
  assert.equal(refused.status, 409);
  for (const named of [started.sessionId, second.sessionId, repo.path, other.path]) assert.ok(refused.error.includes(named));
  assert.deepEqual([await texts(world, { cwd: repo.path }), await texts(world, { sessionId: second.sessionId })], [['for the first'], []]);
  assert.equal((await world.walk({ action: 'wait', cwd: other.path, timeout: 0.05 })).reason, 'timeout');
  const waiting = world.walk({ action: 'wait', sessionId: second.sessionId });
  await world.walk({ action: 'stop', cwd: other.path });
  assert.equal((await waiting).reason, 'stopped');
  await texts(world, { cwd: other.path });
  assert.deepEqual(await texts(world), ['for the first']);
});

test('docent walk prints the comments, or those so far if the tab is closed', async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.js': CODE }).write({ 'steps.json': `\ufeff${JSON.stringify({ action: 'start', steps: [{ file: 'a.js', end: 2 }] })}\r\n` });
  const run = async (leave) => {
    const command = world.start(['walk', 'steps.json']);
    const url = await until(() => /http:\S+/.exec(command.stderr)?.[0]);
    const window = await world.window(url);
    await window.sees('greet');
    await window.enter('c', 'Rename it');
    await window.lacks('not sent yet', { beside: 'Rename it' });
    await leave(window);
    return command.done;
  };
  const finished = await run((window) => window.press('q', 'q').then(() => window.sees('Waiting')).then(() => until(async () => (await world.walk({ action: 'wait' })).finished)).then(() => window.page.close()));
  assert.equal(finished.code, 0);
  assert.match(finished.stderr, /docent session wait \w+\n.*ssh -L/);
  assert.match(finished.stdout, /^The reviewer asks for changes\.\n\n## a\.js:1-2\n[^]*new side[^]*```\nfunction greet[^]*Rename it\n$/);
  const closed = await run((window) => window.page.close());
  assert.equal(closed.code, 3);
  assert.match(closed.stdout + closed.stderr, /Rename it[^]*window was closed/);
});

test('the theme follows the system', async (t) => {
  const { window } = await walking(t);
  const dark = (await window.cell('}')).paper;
  await window.page.emulateMedia({ colorScheme: 'light' });
  await until(async () => (await window.cell('}')).paper > 0xe00000);
  assert.ok(dark < 0x300000);
});

test('a key in another case is taken as meant, any other is warned of, and highlights have a limit', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': 'a\n' }).write({ 'a.txt': numbered('a', 30) });
  const steps = [{ File: repo.file('a.txt'), Start: 3, Note: 'Why', endLine: 5 }];
  const { stdout, stderr } = await world.run(['--json', '--no-wait', '--no-open', 'walk', '-'], { input: JSON.stringify({ Steps: steps }) });
  assert.match(stderr, /warning: steps\[0\]\.endLine is not a known key/);
  const { step } = await world.session('context');
  assert.deepEqual([JSON.parse(stdout).warnings.length, step.start, step.note], [1, 3, 'Why']);
  assert.match((await world.walk({ Action: 'start', steps })).warnings[0], /endLine/);
  assert.equal((await world.walk({ action: 'next' })).warnings, undefined);

  const notes = { Files: [{ Path: 'a.txt', annotations: [{ Summary: 'My note', new_range: [2, 2], why: 'x' }] }] };
  const { sessionId, warnings } = await world.open(['--agent-context', '-'], { input: JSON.stringify(notes) });
  assert.match(warnings[0], /--agent-context: files\[0\]\.annotations\[0\]\.why is not/);
  const comments = [{ file: 'a.txt', NewLine: 4, summary: 'Rich', markup: '<h2>Why</h2><text>a &lt; b, <b>always</b>.</text>', tone: 'x' }];
  assert.match((await world.json(['session', 'comment', 'apply', sessionId, '--stdin'], { input: JSON.stringify({ comments }) })).result.warnings[0], /tone/);
  const listed = await world.session('comment', 'list', sessionId, '--type', 'all');
  assert.deepEqual(listed.map(({ body, newRange }) => [body, newRange[0]]), [['My note', 2], ['Rich\n\nWhy a < b, always.', 4]]);

  for (const [highlight, limit] of [[Array(60_000).fill(1), /50,000 lines/], ['1,'.repeat(7e6), /50,000 lines/], [Array(7e6).fill(1), /500,000 values/]]) {
    const { status, error } = await world.walk({ action: 'start', steps: [{ file: repo.file('a.txt'), highlight }] });
    assert.deepEqual([status, limit.test(error)], [413, true], error);
  }
});
