// A sealed place to run the real binary: its own home, port, git settings and repositories.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { Window, launch, until, useFixedGrid } from './browser.js';

export const ROOT = resolve(import.meta.dirname, '../..');
export const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target');

/** Distinct lines, such as `word 1;`. */
export function numbered(word, count) {
  return Array.from({ length: count }, (_, index) => `${word} ${index + 1};\n`).join('');
}

/** A port below the system's own range, so that no other program's socket takes it meanwhile. */
export async function freePort() {
  for (;;) {
    const port = 20_000 + 3 * Math.floor(Math.random() * 4000);
    // The one above is held for as long as this process lives, which keeps tests that run beside it away.
    const [claim, probe] = [await tryToListen(port + 1), await tryToListen(port)];
    if (probe) await new Promise((done) => probe.close(done));
    if (claim?.unref() && probe) return port;
  }
}

function tryToListen(port) {
  const server = createServer();
  return new Promise((done) => server.once('error', () => done()).listen(port, '127.0.0.1', () => done(server)));
}

export class Repo {
  constructor(path, env) {
    this.path = path;
    this.env = env;
  }

  git(...args) {
    return execFileSync('git', args, { cwd: this.path, env: this.env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 30 });
  }

  file(name) {
    return join(this.path, name);
  }

  read(name) {
    return readFileSync(this.file(name), 'utf8');
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.file(name)), { recursive: true });
      writeFileSync(this.file(name), content);
    }
    return this;
  }

  replace(name, from, to) {
    assert.ok(this.read(name).includes(from), `${name} has no ${from}`);
    return this.write({ [name]: this.read(name).replace(from, () => to) });
  }

  commit(message = 'A commit') {
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', message);
    return this;
  }
}

export class World {
  /** Unset it for a test or a picture that needs the font's own size. */
  hasFixedGrid = true;
  #windows = [];
  #children = new Set();

  /** `t`, a test's context, cleans it up. Without one, call `close`. */
  static async create(t, { binary = process.env.DOCENT_BIN ?? join(TARGET, 'debug/docent'), browser } = {}) {
    const world = new World();
    world.folder = realpathSync(mkdtempSync(join(tmpdir(), 'docent-')));
    Object.assign(world, { binary, browser, ownsBrowser: !browser, home: join(world.folder, 'home'), port: await freePort() });
    const person = { NAME: 'Test', EMAIL: 'test@example.invalid' };
    world.env = {
      PATH: process.env.PATH,
      HOME: world.folder,
      DOCENT_HOME: world.home,
      DOCENT_PORT: String(world.port),
      GIT_CONFIG_NOSYSTEM: '1',
      ...Object.fromEntries(['AUTHOR', 'COMMITTER'].flatMap((role) => Object.entries(person).map(([key, value]) => [`GIT_${role}_${key}`, value]))),
    };
    t?.after(() => world.close());
    return world;
  }

  get url() {
    return `http://localhost:${this.port}`;
  }

  get daemonPid() {
    return JSON.parse(readFileSync(join(this.home, 'daemon.json'), 'utf8')).pid;
  }

  /** A repository with `files` committed. Commands run in the first one, unless told otherwise. */
  repo(files, name = 'repo') {
    const repo = new Repo(join(this.folder, name), this.env);
    mkdirSync(repo.path, { recursive: true });
    repo.git('init', '--quiet', '--initial-branch=main');
    this.cwd ??= repo.path;
    return files ? repo.write(files).commit('Start') : repo;
  }

  write(files) {
    return new Repo(this.folder, this.env).write(files);
  }

  /** Starts a command. `done` resolves to its exit status and output. */
  start(args, { cwd = this.cwd ?? this.folder, input, env, program = this.binary } = {}) {
    const child = spawn(program, args.map(String), { cwd: cwd.path ?? cwd, env: { ...this.env, ...env } });
    const running = { child, stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) child[stream].setEncoding('utf8').on('data', (text) => (running[stream] += text));
    child.stdin.on('error', () => {}).end(input);
    this.#children.add(child);
    running.done = new Promise((done, fail) => child.on('error', fail).on('close', (code) => done({ code, stdout: running.stdout, stderr: running.stderr })));
    return running;
  }

  run(args, options) {
    return this.start(args, options).done;
  }

  /** Runs a command that must succeed, with --json. */
  async json(args, options) {
    const { code, stdout, stderr } = await this.run(['--json', ...args], options);
    assert.equal(code, 0, `docent ${args.join(' ')}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Runs a command that must fail, and returns what it said. */
  async fails(args, options, status = 1) {
    const { code, stdout, stderr } = await this.run(args, options);
    assert.equal(code, status, `docent ${args.join(' ')}: ${stdout}${stderr}`);
    assert.match(stderr, /^docent: /m);
    return stderr;
  }

  open(args = [], options) {
    return this.json(['--no-wait', '--no-open', ...args], options);
  }

  /** A session command's reply, without its one outer key. */
  async session(...args) {
    return Object.values(await this.json(['session', ...args]))[0];
  }

  /** From now on, runs the program behind these words of a shell, such as `prlimit --cpu=9`. */
  behind(words) {
    const script = join(this.folder, `behind-${Math.random().toString(36).slice(2)}`);
    writeFileSync(script, `#!/bin/sh\nexec ${words} '${this.binary}' "$@"\n`, { mode: 0o755 });
    this.binary = script;
    return this;
  }

  async serve(options) {
    const daemon = this.start(['daemon', 'serve'], options);
    await until(() => daemon.stderr.includes('Listening'), () => `the daemon: ${daemon.stderr}`);
    return daemon;
  }

  async killDaemon() {
    process.kill(this.daemonPid, 'SIGKILL');
    await until(async () => !(await this.json(['daemon', 'status'])).running);
  }

  /** Posts to the walk API, as an agent with no token would. */
  async walk(body) {
    const response = await fetch(`${this.url}/terminal/walk`, { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body), headers: { connection: 'close' } });
    return { status: response.status, ...(await response.json()) };
  }

  async window(url = this.url, options = {}) {
    this.browser ??= await launch();
    if (!this.context) {
      this.context = await this.browser.newContext({ viewport: { width: 1200, height: 700 }, colorScheme: 'dark', permissions: ['clipboard-read', 'clipboard-write'], ...options });
      if (this.hasFixedGrid) await useFixedGrid(this.context);
    }
    const window = await Window.open(this.context, url);
    this.#windows.push(window);
    return window;
  }

  /** Opens a review, and a window on it. */
  async review(args, options) {
    const { sessionId, url } = await this.open(args, options);
    return Object.assign(await this.window(url, options?.viewport && { viewport: options.viewport }), { sessionId });
  }

  async close() {
    await (this.ownsBrowser ? this.browser : this.context)?.close();
    await this.run(['daemon', 'stop'], { cwd: this.folder });
    for (const child of this.#children) child.kill('SIGKILL');
    let log = '';
    try {
      log = readFileSync(join(this.home, 'daemon.log'), 'utf8');
    } catch {
      // No daemon ran in the background.
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
    assert.doesNotMatch(log, /panicked/);
    assert.deepEqual(this.#windows.flatMap((window) => window.errors), []);
  }
}
