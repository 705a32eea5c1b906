// The package, installed outside the checkout, and the ways in which a page can load it.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build, createServer, preview } from 'vite';
import { launch, until } from '../support/browser.js';
import { ROOT, TARGET, World, freePort } from '../support/world.js';
import { clients, connection, html, openPage, walk } from './app.js';

const [browser, folder] = [await launch(), mkdtempSync(join(tmpdir(), 'docent-package-'))];
const project = join(folder, 'from-tarball');
const run = (program, args, options) => promisify(execFile)(program, args, { maxBuffer: 1 << 26, ...options });
const STYLES = '<link rel="stylesheet" href="/node_modules/docent/dist/docent.css">';

async function install(into, packages, env) {
  mkdirSync(into);
  writeFileSync(join(into, 'package.json'), '{ "type": "module" }');
  await run('npm', ['install', '--no-audit', '--prefer-offline', ...packages], { cwd: into, env: { ...process.env, ...env } });
}

function write(files) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(project, name), content);
}

before(async () => {
  const { stdout } = await run('npm', ['pack', '--json', '--pack-destination', folder], { cwd: ROOT });
  const PATH = process.env.PATH.split(delimiter).filter((entry) => !existsSync(join(entry, 'cargo'))).join(delimiter);
  await install(project, [join(folder, JSON.parse(stdout)[0].filename), '@xterm/xterm@5.5'], { PATH });
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** The installed command opens a walk, and prints what the person said. */
async function runsAWalk(t, installed) {
  const world = await World.create(t, { binary: join(installed, 'node_modules/.bin/docent'), browser });
  world.repo({ 'a.js': 'const a = 1;\n', 'walk.json': JSON.stringify({ steps: [{ file: 'a.js', title: 'One constant' }] }) });
  const command = world.start(['walk', 'walk.json', '--no-open']);
  const window = await world.window(await until(() => command.stderr.match(/http:\S+session=[\w-]+/)?.[0], () => command.stderr));
  await window.sees('One constant', 'const a = 1;');
  await window.enter('c', 'name it better');
  await window.sees('💬');
  await window.press('q', 'Enter');
  const { code, stdout } = await command.done;
  assert.deepEqual([code, stdout.includes('name it better')], [0, true]);
}

/** The page at `url` has a global `start`, which mounts. */
async function showsAWalk(t, url) {
  const world = await World.create(t);
  await world.serve();
  const app = await openPage(t, browser, url);
  await until(() => app.page.evaluate(() => Boolean(window.start)));
  await app.page.evaluate(async (options) => (window.docent = await window.start(options)).terminal.focus(), connection(world));
  await clients(world, 1);
  await walk(world, world.repo({}));
  await app.sees('The first step', 'line 2;');
  await app.press('c');
  assert.equal(await app.page.locator('.docent-field').evaluate((field) => getComputedStyle(field).position), 'absolute');
  await app.press('Escape');
  await app.commentAndFinish('it loads');
  assert.equal((await world.walk({ action: 'wait' })).comments[0].text, 'it loads');
  return { world, app };
}

/** Serves the project's files as they are. */
async function serveFiles(t, outDir = '.') {
  const server = await preview({ root: project, build: { outDir }, preview: { port: await freePort() }, appType: 'mpa', logLevel: 'error' });
  t.after(() => server.close());
  return server.resolvedUrls.local[0];
}

function writeViteApp() {
  write({
    'index.html': html('<script type="module" src="/vite-app.js"></script>'),
    'vite-app.js': `import '@xterm/xterm/css/xterm.css'; import 'docent/docent.css';
      import { Terminal } from '@xterm/xterm'; import { mount } from 'docent';
      const terminal = new Terminal({ rows: 16 });
      terminal.open(document.querySelector('#one'));
      window.start = (options) => mount({ terminal, ...options });`,
  });
}

test('from the tarball, with no Rust, the command runs a walk', (t) => runsAWalk(t, project));

test('from a git URL, the command runs a walk', async (t) => {
  const installed = join(folder, 'from-git');
  // The clone builds what is committed. It borrows the compiled dependencies, and leaves the checkout's own build alone.
  const built = [process.env.DOCENT_PROFILE === 'dev' ? 'debug' : 'release', 'viewer'];
  mkdirSync(join(folder, 'target'));
  await run('cp', ['-a', ...built, join(folder, 'target')], { cwd: TARGET });
  await install(installed, [`git+${pathToFileURL(ROOT)}#${(await run('git', ['rev-parse', 'HEAD'], { cwd: ROOT })).stdout.trim()}`], { CARGO_TARGET_DIR: join(folder, 'target') });
  assert.ok(existsSync(join(installed, 'node_modules/docent/dist/index.js')));
  await runsAWalk(t, installed);
});

test('the helper starts a daemon, finds it again, and says why it cannot', async (t) => {
  const [world, other] = [await World.create(t), await World.create(t)];
  write({ 'main.js': "export { startHost } from 'docent/host';" });
  const { startHost } = await import(pathToFileURL(join(project, 'main.js')));
  const options = { home: world.home, port: world.port };
  const [first, second] = await Promise.all([startHost(options), startHost(options)]);
  const pid = world.daemonPid;
  assert.deepEqual([first, second, await startHost(options)], Array(3).fill(connection(world)));
  assert.equal(world.daemonPid, pid);
  await assert.rejects(startHost({ home: other.home, port: world.port }), /is taken by another program/);
  assert.ok(!(await world.run(['--json', 'daemon', 'start'])).stdout.includes(first.token));
});

test('its types accept a right use, and refuse a wrong one', async () => {
  write({
    'typed.ts': `import { Terminal } from '@xterm/xterm'; import { mount } from 'docent'; import { startHost } from 'docent/host';
      const handle = await mount({ terminal: new Terminal(), ...(await startHost()) });
      handle.on('comment', ({ text }) => handle.terminal.write(text));
      // @ts-expect-error
      handle.on('finish', ({ text }) => text);`,
  });
  await run(join(ROOT, 'node_modules/.bin/tsc'), ['--noEmit', '--strict', '--module', 'nodenext', 'typed.ts'], { cwd: project });
});

test("under Vite's development server", async (t) => {
  writeViteApp();
  const server = await createServer({ root: project, server: { host: '127.0.0.1', port: await freePort() }, logLevel: 'error' });
  t.after(() => server.close());
  const { app } = await showsAWalk(t, (await server.listen()).resolvedUrls.local[0]);
  // Once its server has gone, Vite's own script starts a worker, which the CSP refuses.
  await app.page.close();
});

test('built by Vite', async (t) => {
  writeViteApp();
  await build({ root: project, logLevel: 'error' });
  await showsAWalk(t, await serveFiles(t, 'dist'));
});

test('with no bundler and only an element, which it leaves as it found it', async (t) => {
  write({
    'plain.html': html(`${STYLES}<script type="module" src="plain.js"></script>`),
    'plain.js': `import { mount } from './node_modules/docent/dist/index.js';
      window.start = (options) => mount({ element: document.querySelector('#one'), ...options });`,
  });
  const { world, app } = await showsAWalk(t, `${await serveFiles(t)}plain.html`);
  assert.equal(await app.page.locator('.xterm-helpers').evaluate((part) => getComputedStyle(part).position), 'absolute');
  await walk(world, world.repo({}, 'other'), 'Another walk');
  await app.sees('Another walk');
  await app.page.evaluate(() => window.docent.dispose());
  await clients(world, 0);
  assert.deepEqual(await app.page.locator('#one').evaluate((one) => [one.innerHTML, one.className, one.style.background]), ['', '', '']);
});

test('with wasm that the app loads, after a first try that failed', async (t) => {
  write({
    'own.html': html(`${STYLES}<script type="module" src="own.js"></script>`).replace('connect-src', "connect-src 'self'"),
    'own.js': `import { mountWith } from './node_modules/docent/dist/index.js';
      const element = document.querySelector('#one');
      window.start = (options) => mountWith(Promise.resolve(new Uint8Array(4)), { element, ...options })
        .catch(() => mountWith(fetch('node_modules/docent/dist/docent.wasm'), { element, ...options }));`,
  });
  const { app } = await showsAWalk(t, `${await serveFiles(t)}own.html`);
  assert.equal(await app.page.locator('.xterm').count(), 1);
});
