// With no daemon, into a new tab of a running browser, beside difit and a page that has only xterm.js and wasm.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { onPath, until } from '../../support/browser.js';
import { listen } from '../../support/model.js';
import { ROOT, freePort } from '../../support/world.js';
import { medianOf, timed } from '../clock.js';
import { CHANGED } from '../probe.js';

const xterm = (path) => readFileSync(join(ROOT, 'www/node_modules/@xterm/xterm', path));
const EMPTY_PAGE = {
  '/': ['text/html', '<!doctype html><link rel="stylesheet" href="/xterm.css"><script type="module" src="/page.js"></script><main></main>'],
  '/xterm.css': ['text/css', xterm('css/xterm.css')],
  '/xterm.js': ['text/javascript', xterm('lib/xterm.mjs')],
  '/empty.wasm': ['application/wasm', Buffer.from('\0asm\x01\0\0\0')],
  '/page.js': ['text/javascript', `import { Terminal } from '/xterm.js';
    const [loading, terminal] = [WebAssembly.instantiateStreaming(fetch('/empty.wasm')), new Terminal({ cols: 200, rows: 50 })];
    terminal.open(document.querySelector('main'));
    await loading;
    window.docent = { terminal };
    terminal.write('loaded');`],
};

async function difit({ world, probe }) {
  const [port, page] = [await freePort(), await probe.page.context().newPage()];
  let server;
  const time = await timed(async () => {
    server = world.start(['.', '--no-open', '--port', port], { program: 'difit', input: 'n\n' });
    await until(() => server.stdout.includes(`:${port}`), undefined, 20_000);
    await page.goto(`http://localhost:${port}`, { waitUntil: 'commit' });
    await page.waitForSelector('[class*=diff-addition], [class*=diff-deletion]', { timeout: 20_000, state: 'attached' });
  }).catch(() => NaN);
  server.child.kill('SIGKILL');
  await page.close();
  return time;
}

export default async function cold(bench, figures) {
  const { world, probe } = bench;
  await probe.page.goto('about:blank');
  const empty = await listen(bench, ({ url }, response) => {
    const [type, body] = EMPTY_PAGE[url] ?? ['text/plain', ''];
    response.writeHead(200, { 'content-type': type, 'cache-control': url === '/' ? 'no-store' : 'max-age=3600' }).end(body);
  });
  figures['empty page / `docent`'] = await medianOf(9, async () => {
    await bench.closeSessions();
    await pause(100);
    await world.run(['daemon', 'stop']);
    return [await probe.newTab(/loaded/, () => empty), await probe.newTab(CHANGED, () => bench.command(['--no-wait']).then(() => world.url))];
  });
  await bench.closeSessions();
  if (onPath('difit')) figures.difit = await difit(bench);
}
