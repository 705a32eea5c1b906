// Clocks inside the page, so that the time to talk to the browser is not counted.

import { readFileSync, readdirSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';

export const now = () => performance.timeOrigin + performance.now();
export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

export async function timed(work) {
  const started = now();
  await work();
  return now() - started;
}

export async function medianOf(count, measure) {
  const times = [];
  for (let round = 0; round < count; round++) times.push(await measure(round));
  return median(times);
}

/** A daemon and all that it runs. */
export function family(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' ').filter(Boolean));
  return [pid, ...children.flatMap(family)];
}

export const megabytes = (pids) => pids.reduce((sum, pid) => sum + Number(/Pss: +(\d+)/.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0), 0) / 1024;

/** In milliseconds. */
export const cpuTime = (pids) => pids.flatMap((pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13)).reduce((sum, ticks) => sum + ticks * 10, 0);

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
    const samples = [];
    for (let round = 0; round < 30; round++) {
      const [before, theirs] = [now(), await page.evaluate(() => performance.timeOrigin + performance.now())];
      samples.push({ trip: now() - before, skew: theirs - (before + now()) / 2 });
    }
    return Object.assign(new Probe(), { page, skew: samples.toSorted((a, b) => a.trip - b.trip)[0].skew });
  }

  /** Milliseconds from calling `act` until a page that is loaded afterwards has a row that matches. */
  static async load(page, url, pattern, act, skew) {
    await page.addInitScript((source) => {
      window.seen = new Promise((done) => {
        const watch = ({ terminal }) => terminal.onWriteParsed(() => {
          const rows = Array.from({ length: terminal.rows }, (_, y) => terminal.buffer.active.getLine(y).translateToString());
          if (rows.some((row) => new RegExp(source).test(row))) done(performance.timeOrigin + performance.now());
        });
        Object.defineProperty(window, 'docent', { 
          configurable: true,
          set(handle) {
            Object.defineProperty(window, 'docent', { value: handle });
            watch(handle);
          },
        });
      });
    }, pattern.source);
    await pause(300);
    const started = now() + skew;
    await act();
    await page.goto(url, { waitUntil: 'commit' });
    return (await page.evaluate(() => window.seen)) - started;
  }

  /** Milliseconds from calling `act` until a row matches `pattern`, and until such a row has syntax colours. */
  async until(pattern, act, wantsColours = false) {
    await this.page.evaluate(([source, needsColours]) => {
      const { terminal } = window.docent;
      const found = {};
      const hasColours = (line) => {
        const from = new RegExp(source).exec(line.translateToString())[0].length;
        const cells = Array.from({ length: 60 }, (_, x) => line.getCell(from + x)).filter((cell) => cell?.getChars().trim());
        return cells.some((cell) => cell.getFgColor() !== 0xd7dce5);
      };
      window.seen = new Promise((done) => {
        const listener = terminal.onWriteParsed(() => {
          const at = performance.timeOrigin + performance.now();
          const lines = Array.from({ length: terminal.rows }, (_, y) => terminal.buffer.active.getLine(y)).filter((line) => new RegExp(source).test(line.translateToString()));
          if (!lines.length) return;
          found.text ??= at;
          if (needsColours && !lines.some(hasColours)) return;
          listener.dispose();
          done({ ...found, colours: at });
        });
        setTimeout(() => done(found), 10_000);
      });
    }, [pattern.source, wantsColours]);
    await pause(150);
    const started = now() + this.skew;
    await act();
    await pause(30);
    const { text, colours } = await this.page.evaluate(() => window.seen);
    return { text: text - started, colours: colours - started };
  }

  /** Presses keys at a reader's pace. For each, the milliseconds until its frame is parsed, and until it is painted. */
  async keys(keys) {
    await this.page.evaluate(() => {
      const { terminal } = window.docent;
      window.times = [];
      if (window.isTiming) return;
      window.isTiming = true;
      window.addEventListener('keydown', () => window.times.push({ pressed: performance.now() }), true);
      const note = (time, name) => time && (time[name] ??= performance.now() - time.pressed);
      terminal.onWriteParsed(() => note(window.times.at(-1), 'parsed'));
      // A task that is queued while rendering runs once the frame has been painted.
      terminal.onRender(() => setTimeout(note, 0, window.times.at(-1), 'painted'));
    });
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await pause(120);
    }
    const times = (await this.page.evaluate(() => window.times)).filter(({ painted }) => painted);
    return { parsed: times.map(({ parsed }) => parsed), painted: times.map(({ painted }) => painted) };
  }
}
