// A real tmux with a server of its own, and a shell in it for a person to type at.

import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './browser.js';

export class Pane {
  /** The shell is in the world's first repository, with `docent` on its PATH and no display. */
  static async open(t, world, { columns = 120, rows = 30, env = {} } = {}) {
    const bin = join(world.folder, 'bin');
    if (!existsSync(bin)) {
      mkdirSync(bin);
      symlinkSync(world.binary, join(bin, 'docent'));
    }
    const socket = join(world.folder, `tmux-${Math.random().toString(36).slice(2, 8)}`);
    const pane = new Pane(socket, { ...world.env, PATH: `${bin}:${world.env.PATH}`, LANG: 'C.UTF-8', PS1: 'ready> ', HISTFILE: '/dev/null', ...env }, '%0');
    pane.tmux('-f', '/dev/null', 'new-session', '-d', '-x', columns, '-y', rows, '-c', world.cwd, 'bash', '--norc', '--noprofile');
    // The world's folder, and the socket in it, may be gone by then.
    const server = Number(pane.format('#{pid}'));
    t.after(() => process.kill(server));
    await pane.sees('ready>');
    return pane;
  }

  constructor(socket, env, id) {
    Object.assign(this, { socket, env, id });
  }

  tmux(...args) {
    return execFileSync('tmux', ['-u', '-S', this.socket, ...args.map(String)], { env: this.env, encoding: 'utf8' });
  }

  format(format) {
    return this.tmux('display-message', '-p', '-t', this.id, format).trim();
  }

  other(id) {
    return new Pane(this.socket, this.env, id);
  }

  text(...options) {
    return this.tmux('capture-pane', '-p', '-t', this.id, ...options);
  }

  /** Waits until the screen has all of these texts and patterns, and returns it. */
  async sees(...wanted) {
    let screen;
    const has = (one) => (one instanceof RegExp ? one.test(screen) : screen.includes(one));
    await until(() => (screen = this.text()) && wanted.every(has), () => `${wanted.join(' and ')} on\n${screen}`);
    return screen;
  }

  /** Takes tmux's names for keys. */
  press(...keys) {
    this.tmux('send-keys', '-t', this.id, ...keys);
  }

  type(text) {
    this.tmux('send-keys', '-t', this.id, '-l', '--', text);
  }

  paste(text) {
    this.tmux('set-buffer', '--', text);
    this.tmux('paste-buffer', '-p', '-t', this.id);
  }

  run(command) {
    this.type(command);
    this.press('Enter');
  }

  /** Clicks the first cell of a text, on a row with no wide characters. */
  async click(text) {
    const rows = (await this.sees(text)).split('\n');
    const row = rows.findIndex((line) => line.includes(text));
    const at = `${rows[row].indexOf(text) + 1};${row + 1}`;
    this.type(`\x1b[<0;${at}M\x1b[<0;${at}m`);
  }

  async comment(text) {
    this.press('c');
    await this.sees('$EDITOR');
    this.type(text);
    this.press('Enter');
    await this.sees(/^(?![^]*\$EDITOR)/, text);
  }

  async finish() {
    this.press('q');
    await this.sees('Summary');
    this.press('Enter');
  }

  /** The process that the shell is running. */
  get childPid() {
    const shell = this.format('#{pane_pid}');
    return Number(readFileSync(`/proc/${shell}/task/${shell}/children`, 'utf8').split(' ')[0]);
  }

  /** What a full-screen program changes, and must put back. */
  get modes() {
    const flags = this.format('#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{mouse_sgr_flag} #{wrap_flag} #{scroll_region_upper} #{scroll_region_lower}');
    return `${flags} ${execFileSync('stty', ['-g', '-F', this.format('#{pane_tty}')], { encoding: 'utf8' })}`;
  }
}
