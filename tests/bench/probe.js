// Clocks inside the page, so that the time to talk to the browser is not counted.

import { setTimeout as pause } from 'node:timers/promises';
import { median, now, samples } from './clock.js';
import { megabytes } from './processes.js';

/** Rows that have a line number and then text: of any line, and of a changed one. */
export const CODE = /^[▌ ] *\d+ [▶• ][▎▔ ] *(?=\S)/;
export const CHANGED = /^.*?\d +[•│]?[+-][ »] *(?=\S)/;

export class Probe {
  /** Sizes the window to 200x50, and finds how far its clock is from ours. */
  static async on(window) {
    const { page } = window;
    const size = await page.evaluate(() => {
      const { element, cols, rows } = window.docent.terminal;
      const { width, height } = element.querySelector('.xterm-screen').getBoundingClientRect();
      return { width: Math.ceil((width / cols) * 200.5), height: Math.ceil((height / rows) * 50.5) };
    });
    await page.setViewportSize(size);
    await page.waitForFunction(() => window.docent.terminal.cols === 200 && window.docent.terminal.rows === 50);
    const trips = await samples(30, async () => {
      const [before, theirs] = [now(), await page.evaluate(() => performance.timeOrigin + performance.now())];
      return { trip: now() - before, skew: theirs - (before + now()) / 2 };
    });
    return Object.assign(new Probe(), { window, page, skew: trips.toSorted((a, b) => a.trip - b.trip)[0].skew });
  }

  /** From calling `act`, which gives a URL, until a new tab on that has a row that matches. */
  async newTab(pattern, act) {
    const page = await this.page.context().newPage();
    await page.setViewportSize(this.page.viewportSize());
    await page.addInitScript((source) => {
      window.seen = new Promise((done) => {
        const watch = ({ terminal }) => terminal.onWriteParsed(() => {
          const at = performance.timeOrigin + performance.now();
          const rows = Array.from({ length: terminal.rows }, (_, y) => terminal.buffer.active.getLine(y).translateToString());
          if (rows.some((row) => new RegExp(source).test(row))) done(at);
        });
        Object.defineProperty(window, 'docent', { configurable: true, set: watch });
        setTimeout(done, 30_000);
      });
    }, pattern.source);
    await pause(500);
    const started = now() + this.skew;
    await page.goto(await act(), { waitUntil: 'commit' });
    const time = (await page.evaluate(() => window.seen)) - started;
    await page.close();
    return time;
  }

  /** From calling `act` until a row matches `pattern`. */
  async until(pattern, act) {
    return (await this.#watch(pattern, act, 0))[0];
  }

  /** The same, and until the colours of the rows that match change for the last time. */
  untilColoured(pattern, act) {
    return this.#watch(pattern, act, 1200);
  }

  async #watch(pattern, act, quiet) {
    await this.page.evaluate(([source, quietTime]) => {
      const [{ terminal }, wanted] = [window.docent, new RegExp(source)];
      const inks = (line) => Array.from({ length: 60 }, (_, x) => line.getCell(wanted.exec(line.translateToString())[0].length + x)).map((cell) => cell?.getChars().trim() && cell.getFgColor());
      window.seen = new Promise((done) => {
        let [first, last, colours, timer] = [];
        const listener = terminal.onWriteParsed(() => {
          const at = performance.timeOrigin + performance.now();
          const lines = Array.from({ length: terminal.rows }, (_, y) => terminal.buffer.active.getLine(y)).filter((line) => wanted.test(line.translateToString()));
          const now = String(quietTime && lines.map(inks));
          if (!lines.length || now === colours) return;
          [first, last, colours] = [first ?? at, at, now];
          endIn(quietTime);
        });
        const endIn = (time) => {
          clearTimeout(timer);
          timer = setTimeout(() => done([first, last], listener.dispose()), time);
        };
        endIn(30_000);
      });
    }, [pattern.source, quiet]);
    return this.#timesAfter(act);
  }

  /** From calling `act` until the viewer tells its page of an event. */
  async untilEvent(name, act) {
    await this.page.evaluate((event) => void (window.seen = new Promise((done) => window.docent.on(event, () => done([performance.timeOrigin + performance.now()])))), name);
    return (await this.#timesAfter(act))[0];
  }

  async #timesAfter(act) {
    await pause(100);
    const started = now() + this.skew;
    await act();
    // Asking at once would take the page's time.
    await pause(30);
    return (await this.page.evaluate(() => window.seen)).map((at) => at - started);
  }

  /** Presses keys at a reader's pace, and gives the times until their frames are parsed and painted. */
  async keys(keys, pace = 100) {
    await this.page.evaluate(() => {
      const { terminal } = window.docent;
      window.times = [];
      if (window.isTiming) return;
      window.isTiming = true;
      window.addEventListener('keydown', () => window.times.push({ pressed: performance.now() }), true);
      const note = (time, name) => time && (time[name] ??= performance.now() - time.pressed);
      // A key's own frame is parsed before its task ends. A key that changes nothing has none.
      window.addEventListener('keyup', () => window.times.at(-1)?.parsed ?? window.times.pop(), true);
      terminal.onWriteParsed(() => note(window.times.at(-1), 'parsed'));
      // A task that is queued while rendering runs once the frame has been painted.
      terminal.onRender(() => setTimeout(note, 0, window.times.at(-1), 'painted'));
    });
    for (const key of keys) {
      await this.page.keyboard.press(key, { delay: pace / 2 });
      await pause(pace / 2);
    }
    const times = await this.page.evaluate(() => window.times);
    const [parsed, painted] = ['parsed', 'painted'].map((name) => times.map((time) => time[name]).filter((time) => time !== undefined));
    return { parsed: median(parsed), worst: Math.max(...parsed), painted: median(painted) };
  }

  /** Of the browser's largest page process, which is this tab's. */
  async megabytes() {
    const session = await this.page.context().browser().newBrowserCDPSession();
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    await session.detach();
    return Math.max(...processInfo.filter(({ type }) => type === 'renderer').map(({ id }) => megabytes([id])));
  }
}
