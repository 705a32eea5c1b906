// What every part of the benchmark works with: a copy of a repository, a daemon, and a window.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { onPath, until } from '../support/browser.js';
import { mcpClient } from '../support/mcp-client.js';
import { Repo, World } from '../support/world.js';
import { median, timed } from './clock.js';
import { Probe } from './probe.js';
import { cpuTime, family } from './processes.js';

export class Bench {
  #cleanups = [];
  #tuicr;
  #mcp;

  static async create(binary, source) {
    const world = await World.create(undefined, { binary });
    world.hasFixedGrid = false;
    // A copy, since some measures edit it.
    const repo = new Repo((world.cwd = join(world.folder, basename(source))), world.env);
    execFileSync('cp', ['-a', source, repo.path]);
    // Git reads a file again for as long as it is no older than the index.
    await pause(1100);
    repo.git('status');
    await world.run(['daemon', 'start']);
    const shell = spawn('sh', { cwd: repo.path, env: world.env });
    return Object.assign(new Bench(), { world, repo, source, shell, probe: await Probe.on(await world.window()) });
  }

  /** As a test's context has it, for the helpers that take one. */
  after(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** Runs it from a shell that is already there, as a person or an agent would. Starting it from Node costs milliseconds more. */
  async command(args, { program = this.world.binary, status = 0 } = {}) {
    const words = [program, ...args].map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(' ');
    this.shell.stdin.write(`said=$(${words} 2>&1 >/dev/null </dev/null); echo "$? $said"\n`);
    const [answer] = await once(this.shell.stdout, 'data');
    if (!String(answer).startsWith(`${status} `)) throw new Error(`${words} exited with ${answer}`);
  }

  time(args, options) {
    return timed(() => this.command(args, options));
  }

  async tool(name, args) {
    this.#mcp ??= await mcpClient(this.world);
    const { isError, content } = await this.#mcp.callTool({ name, arguments: args }, undefined, { timeout: 300_000 });
    if (isError) throw new Error(`${name}: ${content[0].text}`);
    return content[0].text;
  }

  /** A terminal program's first screen, its key and its memory. */
  onPty(command) {
    return JSON.parse(execFileSync('python3', [join(import.meta.dirname, 'on_a_pty.py'), ...command], { cwd: this.repo.path, env: this.world.env }));
  }

  /** One of tuicr's figures, if it is installed. */
  tuicr(name) {
    const run = () => this.onPty(['tuicr', '-w', '--no-update-check']);
    this.#tuicr ??= onPath('tuicr') ? [run(), run(), run()] : [];
    return median(this.#tuicr.map((figures) => figures[name]));
  }

  /** The walk beside the repository, else the top of its first changed files. */
  steps() {
    const { source, repo } = this;
    if (existsSync(`${source}.walk.json`)) return JSON.parse(readFileSync(`${source}.walk.json`, 'utf8')).steps.map((step) => ({ ...step, file: repo.file(step.title) }));
    const changed = repo.git('diff', 'HEAD', '--numstat', '--diff-filter=M', '-z').split('\0').filter((row) => /^\d/.test(row));
    return changed.slice(0, 12).map((row) => ({ file: repo.file(row.split('\t')[2]), start: 1, end: 30 }));
  }

  /** Opens all uncommitted work, and waits for the daemon to finish with it. Returns a line of a changed file. */
  async open() {
    await this.command(['--no-wait']);
    const { files } = await this.world.session('review');
    await this.settle();
    const { path, hunks } = files.find((file) => file.additions > 0 && file.deletions > 0 && !/\.map$|lock|\.min\./.test(file.path));
    const lines = this.repo.read(path).split('\n');
    return { path, line: lines.findIndex((text, index) => index + 1 >= hunks[0].newRange[0] && text.trim()) + 1 };
  }

  /** Waits until the daemon has nothing left to do. */
  async settle() {
    const used = () => cpuTime(family(this.world.daemonPid));
    await until(async () => used() === (await pause(400), used()), undefined, 120_000);
  }

  /** No session, and nothing cached but what the system caches for the peers too. */
  async reset() {
    await this.closeSessions();
    await this.world.run(['daemon', 'restart', '--yes']);
    if (!this.probe.page.url().startsWith(this.world.url)) await this.probe.page.goto(this.world.url);
    await until(async () => (await this.world.json(['daemon', 'status'])).daemon.windows > 0);
    await pause(300);
  }

  async closeSessions() {
    for (const { sessionId } of (await this.world.json(['daemon', 'status'])).attachedSessions ?? []) await this.world.session('close', sessionId);
  }

  async close() {
    for (const cleanup of this.#cleanups) await cleanup();
    await this.#mcp?.close();
    this.shell.stdin.end();
    await this.world.close();
  }
}
