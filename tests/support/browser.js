// A real Chromium, and a window on docent in it.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const ELSEWHERE = ['/Applications/Chromium.app/Contents/MacOS/Chromium', '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'];
const QUIET = ['--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export function onPath(...names) {
  return names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(existsSync);
}

export function findChromium() {
  return process.env.CHROMIUM ?? onPath(...NAMES) ?? ELSEWHERE.find(existsSync);
}

export function launch() {
  return chromium.launch({ executablePath: findChromium(), args: QUIET });
}

/**
 * Gives every cell of a terminal one size, whatever fonts the machine has, so that a viewport always
 * has the same rows and columns: 1200 by 700 pixels is 35 rows. xterm.js measures its font on an offscreen canvas.
 */
export function useFixedGrid(context) {
  return context.addInitScript(() => {
    OffscreenCanvasRenderingContext2D.prototype.measureText = () => ({ width: 8.4, fontBoundingBoxAscent: 14, fontBoundingBoxDescent: 4 });
  });
}

/** Polls until `check` gives something truthy, and returns that. */
export async function until(check, describe = () => String(check), limit = 30_000) {
  for (const end = Date.now() + limit; ; await new Promise((resolve) => setTimeout(resolve, 15))) {
    const found = await check();
    if (found) return found;
    if (Date.now() > end) throw new Error(`gave up waiting for ${await describe()}`);
  }
}

function has(text, stringOrPattern) {
  return stringOrPattern instanceof RegExp ? stringOrPattern.test(text) : text.includes(stringOrPattern);
}

export class Window {
  /** What the page threw or logged as an error. */
  errors = [];

  static async open(context, url) {
    const window = new Window(await context.newPage());
    await window.page.goto(url);
    await window.ready();
    return window;
  }

  constructor(page) {
    this.page = page;
    page.on('pageerror', (error) => this.errors.push(error.stack ?? error.message));
  }

  ready() {
    return until(() => this.page.evaluate(() => Boolean(window.docent)).catch(() => false));
  }

  /** The terminal's rows, once all that was written has been parsed. */
  rows() {
    return this.page.evaluate(async () => {
      const { terminal } = window.docent;
      await new Promise((resolve) => terminal.write('', resolve));
      const buffer = terminal.buffer.active;
      return Array.from({ length: terminal.rows }, (_, y) => buffer.getLine(buffer.baseY + y).translateToString(true).trimEnd());
    });
  }

  async text() {
    return (await this.rows()).join('\n');
  }

  /** Waits until the screen has all of these strings or patterns, and returns it. */
  sees(...wanted) {
    return this.#waitForScreen((text) => wanted.every((one) => has(text, one)), wanted.join(' and '));
  }

  /**
   * Waits for a screen that has everything in `beside` and does not have `unwanted`, and returns it.
   *
   * Any text is missing from a screen that has yet to be drawn. So `beside` must name something that cannot be on
   * screen before `unwanted` has had its chance to appear.
   */
  lacks(unwanted, { beside }) {
    const known = [beside].flat();
    const isWanted = (text) => known.every((one) => has(text, one)) && !has(text, unwanted);
    return this.#waitForScreen(isWanted, `${known.join(' and ')} without ${unwanted}`);
  }

  #waitForScreen(isWanted, description) {
    // The screen cannot be read while the page reloads.
    const check = () => this.text().then((text) => isWanted(text) && text, () => false);
    return until(check, async () => `${description} in\n${await this.text()}\n${this.errors.join('\n')}`);
  }

  /** Waits until the cursor is on a row with this text. */
  cursorOn(text) {
    return until(async () => (await this.rows()).find((row) => row.includes('▌') && row.includes(text)), async () => `the cursor on ${text} in\n${await this.text()}`);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Opens the text field with a key, types, and presses Enter. */
  async enter(key, text) {
    await this.press(key);
    await this.page.keyboard.insertText(text);
    await this.press('Enter');
  }

  get field() {
    return this.page.locator('.docent-text');
  }

  /** The first cell that shows `text`: where it is, in cells and pixels, and its colours. */
  async cell(text) {
    await this.sees(text);
    return this.page.evaluate((wanted) => {
      const { terminal } = window.docent;
      const area = terminal.element.querySelector('.xterm-screen').getBoundingClientRect();
      for (let row = 0; row < terminal.rows; row++) {
        const line = terminal.buffer.active.getLine(row);
        for (let column = 0; column < terminal.cols; column++) {
          const cell = line.getCell(column);
          if (!cell.getChars() || !line.translateToString(false, column).startsWith(wanted)) continue;
          const [x, y] = [area.left + ((column + 0.5) * area.width) / terminal.cols, area.top + ((row + 0.5) * area.height) / terminal.rows];
          return { row, column, x, y, ink: cell.getFgColor(), paper: cell.getBgColor() };
        }
      }
    }, text);
  }

  async click(text) {
    const { x, y } = await this.cell(text);
    await this.page.mouse.click(x, y);
  }

  async drag(from, to) {
    const [start, end] = [await this.cell(from), await this.cell(to)];
    await this.page.mouse.move(start.x, start.y);
    await this.page.mouse.down();
    await this.page.mouse.move(end.x, end.y, { steps: 4 });
    await this.page.mouse.up();
  }

  /** The clipboard, once something has been put there. */
  copied() {
    return until(() => this.page.evaluate(() => navigator.clipboard.readText()));
  }
}
