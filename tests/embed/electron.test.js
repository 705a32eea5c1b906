// The Electron example's page, in Chromium from file://. Electron itself is not run: this test stands
// in for its main process and preload script. `.ci/embed` builds the example first.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { findChromium } from '../support/browser.js';
import { ROOT, World } from '../support/world.js';
import { clients, connection, openPage, walk } from './app.js';

test('its page shows a walk on its terminal, and gives that back', async (t) => {
  const world = await World.create(t);
  await world.serve();
  // Electron lets a page on file:// import modules, and Chromium does so with this flag.
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--allow-file-access-from-files'] });
  const bridge = (connection) => {
    window.typed = '';
    window.bridge = { docent: async () => connection, start: (_cols, _rows, output) => output('ready> '), input: (text) => (window.typed += text), resize() {} };
  };
  const url = pathToFileURL(join(ROOT, 'examples/electron/index.html')).href;
  const app = await openPage(t, browser, url, (page) => page.addInitScript(bridge, connection(world)));
  t.after(() => browser.close());
  await clients(world, 1);
  const before = await app.sees('ready>');
  await walk(world, world.repo({}));
  await app.sees('The first step');
  await app.commentAndFinish('from a file');
  assert.equal(await app.sees('ready>'), before);
  assert.equal((await world.walk({ action: 'wait' })).comments[0].text, 'from a file');
  await app.press('l', 's');
  assert.equal(await app.page.evaluate(() => window.typed), 'ls');
});
