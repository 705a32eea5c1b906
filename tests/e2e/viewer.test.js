import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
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

test('a grapheme of several characters keeps them all, in one cell', async (t) => {
  const world = await World.create(t);
  const graphemes = '👍🏽👩\u200d🔬❤\ufe0fe\u0301中';
  world.repo().write({ 'a.txt': `${graphemes}|one\n123456789|two\n` });
  const window = await world.review();
  await window.sees(`${graphemes}|one`);
  assert.equal((await window.cell('|one')).column, (await window.cell('|two')).column);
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
  assert.equal((await window.rows()).length, 43);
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
