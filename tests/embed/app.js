// A page that embeds the built package, as an app would, and what tests need in order to look at it.

import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Window, until } from '../support/browser.js';
import { ROOT, World, numbered } from '../support/world.js';

export const XTERMS = { 5.5: 'xterm5', 6: '@xterm/xterm' };
export const POLICY = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; connect-src ws://127.0.0.1:*";

export function html(head) {
  const box = (id) => `<div id="${id}" style="width: 760px; height: 330px"></div>`;
  return `<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">${head}<body>${box('one')}${box('two')}<input>`;
}

export function connection(world) {
  return { url: `http://127.0.0.1:${world.port}`, token: readFileSync(join(world.home, 'token'), 'utf8') };
}

export function clients(world, count) {
  return until(async () => (await (await fetch(`${world.url}/status`, { headers: { connection: 'close' } })).json()).clients === count, () => `${count} windows`);
}

/** Starts a walk through a file of `repo`. */
export async function walk(world, repo, title = 'The first step') {
  repo.write({ 'code.js': `const wide = '中文 😀';\n${numbered('line', 40)}` });
  const reply = await world.walk({ action: 'start', steps: [{ file: repo.file('code.js'), title }] });
  assert.equal(reply.ok, true, reply.error);
  return reply.sessionId;
}

/** A window whose terminal holds back writes during a review, so that waiting for one would never end. */
export class AppWindow extends Window {
  /** The global that holds the handle. */
  name = 'docent';

  rows() {
    return this.page.evaluate((name) => {
      const { buffer, rows } = window[name].terminal;
      return Array.from({ length: rows }, (_, y) => buffer.active.getLine(buffer.active.baseY + y).translateToString(true).trimEnd());
    }, this.name);
  }

  /** Writes a comment on the walk that shows, and finishes it. */
  async commentAndFinish(text) {
    await this.enter('c', text);
    await this.sees('💬', text);
    await this.press('q', 'Enter');
    await until(() => this.page.evaluate((name) => !window[name].active, this.name));
  }
}

/** Opens a page, and fails the test if it throws, or breaks its CSP. */
export async function openPage(t, browser, url, prepare) {
  const window = new AppWindow(await browser.newPage());
  window.page.on('console', (message) => /Content Security Policy/.test(message.text()) && window.errors.push(message.text()));
  t.after(async () => {
    await window.page.close();
    assert.deepEqual(window.errors, []);
  });
  await prepare?.(window.page);
  await window.page.goto(url);
  return window;
}

/** A daemon, and a page on file:// that has xterm.js and docent as plain scripts, with nothing mounted yet. */
export async function openApp(t, browser, xterm) {
  const world = await World.create(t);
  await world.serve();
  const files = [`node_modules/${xterm}/lib/xterm.js`, `node_modules/${xterm}/css/xterm.css`, 'dist/docent.global.js', 'dist/docent.css', 'tests/embed/inspect.js'];
  const tags = files.map((file) => {
    const name = file.split('/').at(-1);
    cpSync(join(ROOT, file), join(world.folder, name));
    return name.endsWith('.css') ? `<link rel="stylesheet" href="${name}">` : `<script src="${name}"></script>`;
  });
  const url = pathToFileURL(world.write({ 'index.html': html(tags.join('')) }).file('index.html')).href;
  return { world, repo: world.repo({}), app: await openPage(t, browser, url) };
}
