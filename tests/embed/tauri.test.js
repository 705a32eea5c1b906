// The Tauri example, in its real window. `.ci/embed` builds it first.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { ROOT, World, freePort } from '../support/world.js';
import { AppWindow, clients } from './app.js';

const APP = join(ROOT, 'examples/tauri/target/debug/docent-tauri-example');
const ENTER = '\uE007';

/** The app's window, through WebKit's WebDriver. */
class TauriWindow extends AppWindow {
  static async start(t) {
    const window = new TauriWindow({ on() {} });
    // Before the world's own, so that the app has gone when its home is removed.
    t.after(() => window.close());
    const world = (window.world = await World.create(t));
    world.write({ '.bash_profile': "PS1='ready> '\n" });
    window.screen = world.start(['-displayfd', 1, '-screen', 0, '1200x800x24', '-nolisten', 'tcp'], { program: 'Xvfb' });
    const display = await until(() => window.screen.stdout.trim(), () => `Xvfb: ${window.screen.stderr}`);
    window.env = { DISPLAY: `:${display}`, SHELL: '/bin/bash', TAURI_WEBVIEW_AUTOMATION: 'true', NO_AT_BRIDGE: '1', BROWSER: 'true' };
    return window;
  }

  async open() {
    const port = await freePort();
    this.driver = this.world.start([`--port=${port}`], { program: 'WebKitWebDriver', env: this.env });
    this.url = `http://127.0.0.1:${port}`;
    await until(() => this.send('GET', '/status').catch(() => false), () => `the driver: ${this.driver.stderr}`);
    const { sessionId } = await this.send('POST', '/session', { capabilities: { alwaysMatch: { 'webkitgtk:browserOptions': { binary: APP } } } });
    this.url += `/session/${sessionId}`;
    await this.sees('ready>');
    await clients(this.world, 1);
  }

  async send(method, path, body) {
    const response = await fetch(this.url + path, { method, body: body && JSON.stringify(body) });
    const { value } = await response.json();
    assert.ok(response.ok, `${path}: ${value?.message}`);
    return value;
  }

  evaluate(run) {
    return this.send('POST', '/execute/sync', { script: `return (${run})()`, args: [] });
  }

  rows() {
    return this.evaluate(() => {
      const { buffer, rows } = window.docent.terminal;
      return Array.from({ length: rows }, (_, y) => buffer.active.getLine(buffer.active.baseY + y).translateToString(true).trimEnd());
    });
  }

  type(text) {
    const actions = [...text].flatMap((value) => ['keyDown', 'keyUp'].map((type) => ({ type, value })));
    return this.send('POST', '/actions', { actions: [{ type: 'key', id: 'keyboard', actions }] });
  }

  /** Kept only if SCREENSHOTS names a folder. */
  async screenshot(name) {
    if (process.env.SCREENSHOTS) writeFileSync(join(process.env.SCREENSHOTS, `${name}.png`), await this.send('GET', '/screenshot'), 'base64');
  }

  /** Posts to the walk API as an agent does. */
  async curl(body) {
    const { stdout } = await this.world.run(['--silent', '--data', JSON.stringify(body), `${this.world.url}/terminal/walk`], { program: 'curl' });
    return JSON.parse(stdout);
  }

  async close() {
    if (this.url?.includes('/session/')) await this.send('DELETE', '');
    // Asked and not killed, so that Xvfb removes its socket.
    for (const { child } of [this.driver, this.screen].filter(Boolean)) if (child.kill()) await once(child, 'exit');
  }
}

function startWalk(app) {
  const repo = app.world.repo({ 'sum.rs': 'fn sum(numbers: &[u32]) -> u32 {\n    // 合计\n    numbers.iter().sum()\n}\n' });
  return app.curl({ action: 'start', steps: [{ file: repo.file('sum.rs'), title: 'Adding up', note: 'It can overflow.', highlight: [3] }] });
}

test('a walk takes over a real shell, and gives it back', async (t) => {
  const app = await TauriWindow.start(t);
  await app.open();
  assert.match(await app.evaluate(() => location.protocol), /^tauri:/);
  const { daemon } = await app.world.json(['daemon', 'status']);
  assert.equal((await app.world.run([`/proc/${daemon.pid}/exe`], { program: 'readlink' })).stdout.trim(), APP);
  await app.type(`seq 1000 1100${ENTER}`);
  // What is typed before the prompt is back is echoed twice, by the terminal and by the shell.
  await app.sees('1100\nready>');
  await app.type('echo half-typed');
  const before = await app.sees('1100\nready> echo half-typed');

  assert.equal((await startWalk(app)).clients, 1);
  await app.sees('Adding up', 'numbers.iter().sum()', '合计');
  // Only the worker, which is a second copy of the app, can give a keyword and a name different colours.
  await until(() => app.evaluate(() => {
    const { buffer, rows } = window.docent.terminal;
    const line = Array.from({ length: rows }, (_, y) => buffer.active.getLine(y)).find((line) => line.translateToString().includes('fn sum'));
    const x = line.translateToString().indexOf('fn sum');
    return line.getCell(x).getFgColor() !== line.getCell(x + 3).getFgColor();
  }));
  await app.type('cuse checked addition');
  await app.screenshot('tauri-comment');
  await app.type(ENTER);
  await app.sees('💬', 'use checked addition');
  await app.screenshot('tauri-walk');
  await app.type(`q${ENTER}`);
  assert.equal(await app.sees('ready>'), before);
  await app.screenshot('tauri-shell');

  const { comments, finished } = await app.curl({ action: 'wait' });
  assert.deepEqual([comments.map((comment) => comment.text), finished], [['use checked addition'], true]);
  assert.deepEqual((await app.curl({ action: 'get-comments' })).comments, comments);
  await app.type(ENTER);
  await app.sees('ready> echo half-typed\nhalf-typed\nready>');
});

test('the app shares a daemon that is running, and takes its place when it dies', async (t) => {
  const app = await TauriWindow.start(t);
  const other = await app.world.serve();
  await app.open();
  assert.equal(app.world.daemonPid, other.child.pid);
  await startWalk(app);
  await app.sees('Adding up');

  other.child.kill('SIGKILL');
  await other.done;
  await app.type(`cwritten in between${ENTER}q${ENTER}`);
  await app.sees('ready>');
  const stored = await until(() => app.curl({ action: 'get-comments' }).then((reply) => reply.comments?.[0], () => false));
  assert.equal(stored.text, 'written in between');
});
