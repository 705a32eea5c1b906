import assert from 'node:assert/strict';
import { renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

async function reviewing(t) {
  const world = await World.create(t);
  const repo = world.repo({ 'src/a.txt': numbered('alpha', 200), 'src/b.txt': numbered('beta', 50), 'z.txt': numbered('zeta', 9), '.gitignore': 'build/\n' });
  repo.replace('src/a.txt', 'alpha 10;', 'alpha ten;').replace('src/a.txt', 'alpha 150;', 'alpha many;').replace('src/b.txt', 'beta 5;\n', '').replace('z.txt', 'zeta 2;', '  zeta  2;');
  const window = await world.review([], { viewport: { width: 1200, height: 860 } });
  await window.sees('alpha ten', 'beta 5');
  return { world, repo, window };
}

const listed = (world, count) => until(async () => {
  const comments = await world.session('comment', 'list');
  return comments.length === count && comments;
});

test('the view has the counts from git, ignores whitespace, and follows an edit under a filter', async (t) => {
  const { repo, window } = await reviewing(t);
  assert.equal((await window.rows()).length, 43);
  await window.sees('3 files', '+3 -4', /▾ src\//, /M a\.txt +\+2 -2/);
  await window.press('i');
  await window.sees('Only whitespace changed');
  await window.enter('f', 'b.t');
  assert.doesNotMatch(await window.sees('filter: b.t', 'beta 5'), /alpha|zeta/);
  repo.replace('src/b.txt', 'beta 6;', `${'long '.repeat(50)}END`);
  assert.doesNotMatch(await window.sees('long long'), /END/);
  await window.page.setViewportSize({ width: 1900, height: 700 });
  await window.press('Escape');
  await window.lacks('filter: b.t', { beside: 'a.txt' });
});

test('a grapheme of several characters keeps them all, in one cell', async (t) => {
  const world = await World.create(t);
  const graphemes = '👍🏽👩\u200d🔬❤\ufe0fe\u0301中';
  world.repo().write({ 'a.txt': `${graphemes}|one\n123456789|two\n` });
  const window = await world.review();
  await window.sees(`${graphemes}|one`);
  assert.equal((await window.cell('|one')).column, (await window.cell('|two')).column);
});

test('a wide window is split, and a moved block is told from new code', async (t) => {
  const world = await World.create(t);
  const block = 'function carried(over) {\n  return over + somewhereElse;\n}\n';
  world.repo({ 'a.js': `first();\n${block}`, 'b.js': 'second();\n' }).write({ 'a.js': 'first();\n', 'b.js': `second();\n${block}fresh();\n` });
  const window = await world.window((await world.open()).url, { viewport: { width: 1900, height: 600 } });
  await window.sees(/first\(\);.*first\(\);/, /-»function carried.*moved to b\.js:2/, /\+»function carried.*moved from a\.js:2/, '+ fresh');
  await window.click('return over');
  await window.enter('c', 'On the left');
  assert.equal((await listed(world, 1))[0].side, 'old');
});

test('search covers what is not loaded, even in a 190,000-line file', async (t) => {
  const world = await World.create(t);
  const filler = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`m/${index}.txt`, numbered('filler', 20)]));
  world.repo({ 'a.txt': 'Needle first\n' }).write({ ...filler, 'a.txt': 'plain\n', 'z.txt': numbered('row', 190_000).replace('row 180000;', `${'x '.repeat(200)}needle deep`) });
  const window = await world.review();
  await window.sees('plain');
  await window.enter('/', 'needle');
  await window.cursorOn('Needle first');
  await window.sees('/needle: 2 lines');
  await window.press('n');
  await window.cursorOn('needle deep');
  await window.enter('c', 'Deep down');
  await world.session('navigate', '--file', 'z.txt', '--new-line', 180_001);
  await window.cursorOn('row 180001;');
  assert.equal((await listed(world, 1))[0].line, 180_000);
  await window.press('n');
  await window.cursorOn('Needle first');
  await window.press('Escape', 'n');
  await window.cursorOn('filler 1;');
  await window.press('End');
  await window.sees('row 190000;');
  await window.enter('/', 'absent');
  await window.sees('No match');
});

test('comments of every sort are shown in place, copied and delivered', async (t) => {
  const { world, window } = await reviewing(t);
  const command = world.start([]);
  await until(() => command.stderr);
  await window.enter('c', 'On the old line');
  await window.click('alpha ten');
  await window.press('v', 'j', 'E', 'Control+a');
  await window.page.keyboard.insertText('alpha TEN;');
  await window.field.fill('Shout it');
  await window.page.locator('.docent-field select').selectOption('nit');
  await window.page.locator('.docent-submit').click();
  await window.enter('C', 'On the file');
  await window.enter('R', 'On everything');
  await window.sees(/On everything[^]*whole file[^]*On the file[^]*- alpha 10;[^]*old line 10[^]*alpha 11;[^]*lines 10-11 · nit[^]*\+ alpha TEN;/, /a\.txt +•3/);
  await window.press('Home', '}');
  await window.cursorOn('whole file');
  await window.press('x', '}');
  await window.enter('r', 'A reply');
  await window.press('{');
  await window.cursorOn('resolved');
  await listed(world, 5);
  await window.press('Y');
  assert.match(await window.copied(), /## src\/a\.txt:10-11[^]*```suggestion\nalpha TEN;\n```/);
  await window.press('q');
  await window.sees('Summary', '4 comments for the agent');
  await window.press('Enter');
  const { code, stdout } = await command.done;
  assert.equal(code, 0);
  assert.match(stdout, /## Whole review[^]*On everything[^]*:10 \(old side\)[^]*new this round[^]*alpha 10;[^]*On the old line[^]*A reply[^]*nit[^]*Shout it/);
  assert.doesNotMatch(stdout, /On the file/);

  await world.open();
  await window.sees('On the old line');
  await window.press('q', 'Enter');
  assert.deepEqual((await world.session('wait')).comments.map((comment) => comment.new), [false, false, false, false]);
  await world.run(['daemon', 'stop']);
  assert.match((await world.run(['comments'])).stdout, /On the old line[^]*Shout it/);
});

test('the view follows edits, keeping the place and an open comment box', async (t) => {
  const { world, repo, window } = await reviewing(t);
  await window.press(']', 'j', 'c');
  await window.page.keyboard.type('Still ');
  repo.replace('src/a.txt', 'alpha 1;', 'new one\nnew two\nalpha 1;').write({ 'deep/er/new.txt': 'appeared\n', 'build/out.txt': 'ignored\n' });
  await window.cursorOn('152  + alpha many');
  await window.sees('4 files');
  await window.page.keyboard.type('here');
  await window.press('Enter');
  const [{ summary, line, quote }] = await listed(world, 1);
  assert.deepEqual([summary, line, quote], ['Still here', 152, 'alpha many;']);

  repo.write({ 'deep/er/new.txt': 'appeared\nand grew\n' });
  await window.sees(/new\.txt +\+2/);
  repo.git('checkout', 'z.txt');
  await window.sees('3 files');
  repo.commit();
  await window.sees('1 commit', 'Still here');
  rmSync(repo.path, { recursive: true });
  await window.sees('out of date');
  await window.press('q', 'Enter');
  assert.equal((await world.json(['session', 'wait', window.sessionId], { cwd: world.folder })).result.comments[0].summary, 'Still here');
  world.cwd = world.folder;
});

test('a comment follows its text through edits, renames and commits, or says that it is outdated', async (t) => {
  const { world, repo, window } = await reviewing(t);
  await window.press('j');
  await window.enter('c', 'Mine');
  const place = async () => (await listed(world, 1)).map(({ filePath, line, outdated }) => `${filePath}:${line}${outdated ? ' outdated' : ''}`)[0];
  assert.equal(await place(), 'src/a.txt:10');
  repo.replace('src/a.txt', 'alpha 1;', 'one\ntwo\nalpha 1;');
  assert.equal(await place(), 'src/a.txt:12');
  renameSync(repo.file('src/a.txt'), repo.file('moved.txt'));
  assert.equal(await place(), 'moved.txt:12');
  repo.commit().replace('moved.txt', 'one\n', '');
  assert.equal(await place(), 'moved.txt:11');
  repo.replace('moved.txt', 'alpha ten;', 'alpha X;');
  assert.equal(await place(), 'moved.txt:11 outdated');
  await window.sees(/outdated[^]*> alpha ten;[^]*Mine/);
  repo.replace('moved.txt', 'alpha X;', 'alpha ten;');
  assert.equal(await place(), 'moved.txt:11');
});

test('interrupting the command loses nothing, and a time-out exits 3', async (t) => {
  const { world, window } = await reviewing(t);
  const command = world.start([]);
  await until(() => command.stderr.includes(`docent session wait ${window.sessionId}`));
  await window.enter('c', 'Before the interruption');
  await listed(world, 1);
  command.child.kill('SIGINT');
  await command.done;
  const { code, stdout } = await world.run(['--timeout', '0.1', '--json']);
  const { finished, reason, comments } = JSON.parse(stdout);
  assert.deepEqual([code, finished, reason, comments[0].summary], [3, false, 'timeout', 'Before the interruption']);
});

test('a real GPU draws with WebGL, and a software one leaves it to the DOM', async (t) => {
  const world = await World.create(t);
  world.hasFixedGrid = false;
  world.repo().write({ 'a.js': 'let 名字 = "😀";\n' });
  const window = await world.review();
  const renderer = await window.page.evaluate(() => {
    const context = document.createElement('canvas').getContext('webgl2');
    return context && context.getParameter(context.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
  });
  if (!renderer) return t.skip('this browser has no WebGL');
  for (const [name, drawnBy] of [['SwiftShader', '.xterm-rows span'], ['A real one', '.xterm-screen canvas']]) {
    await window.page.addInitScript((claimed) => {
      const [{ getContext }, { getParameter }] = [HTMLCanvasElement.prototype, WebGL2RenderingContext.prototype];
      HTMLCanvasElement.prototype.getContext = function (kind, options) {
        return getContext.call(this, kind, { ...options, failIfMajorPerformanceCaveat: false });
      };
      WebGL2RenderingContext.prototype.getParameter = function (parameter) {
        return parameter === 0x9246 ? (window.toldOf = claimed) : getParameter.call(this, parameter);
      };
    }, name);
    await window.page.reload();
    await window.page.waitForFunction(() => window.toldOf);
    await window.sees('let');
    await window.enter('R', name);
    await window.sees(name);
    await window.page.waitForSelector(drawnBy, { state: 'attached' });
    await until(async () => 1200 - (await window.page.locator('.xterm-screen').boundingBox()).width < 20);
  }
});

test('keys go by Shift under Caps Lock, and by their place under a Russian layout', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 40) }).replace('a.txt', 'a 2;', 'two;').replace('a.txt', 'a 20;', 'twenty;');
  const window = await world.review();
  await window.sees('twenty;', '4 left');
  const press = (init) => window.page.evaluate((init) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { ...init, bubbles: true, cancelable: true })), init);
  await press({ key: 'A', code: 'KeyA', keyCode: 65, modifierCapsLock: true });
  await window.sees('2 left');
  await press({ key: 'с', code: 'KeyC', keyCode: 67 });
  await window.field.waitFor();
  assert.equal((await world.run(['check'], { cwd: repo })).code, 1);
});
