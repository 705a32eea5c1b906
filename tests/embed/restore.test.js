// Two terminals get the same output, and only one shows a review. Afterwards they must be alike.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { launch, until } from '../support/browser.js';
import { XTERMS, clients, connection, openApp, walk } from './app.js';

const browser = await launch();
after(() => browser.close());

const HISTORY = Array.from({ length: 40 }, (_, index) => `\x1b[3${index % 8}mhistory ${index}\x1b[m\r\n`).join('') + '$ ';
const LONG = 'a long row that wraps 中文字 '.repeat(7);
const EDITOR = `${HISTORY}vi\r\n\x1b[?1049h\x1b[H\x1b[44m\x1b[2J\x1b[4:3;58;5;9mcurly\x1b[m \x1b]8;;file:///a\x07link\x1b]8;;\x07 e\u0301\r\n${LONG}\x1b[16;1H\x1b[7mstatus\x1b[5;9H`;
const SCROLL = 'one\r\ntwo\r\n'.repeat(9);
const BYTES = [...Buffer.from('中')];

/** What is written before, during and after the review, and what else happens during it. */
const CASES = {
  'a shell with scrollback': { before: HISTORY, during: 'held\r\n', later: 'later' },
  'a fresh terminal': { before: '', later: 'later' },
  'a view that is scrolled back': { before: HISTORY, scroll: -11, during: 'held\r\n' },
  'wide characters and wrapped rows': { before: `${LONG}😀 e`, during: '\u0301😀🫠!' },
  'a cursor that is about to wrap': { before: 'x'.repeat(70), during: 'wrapped' },
  'a pen, a link and a character set': { before: '\x1b[1;4:3;38;2;1;2;3;41m\x1b]8;;file:///a\x07\x1b)0\x0elq', during: 'qk\x0fplain' },
  'a saved cursor': { before: 'abc\x1b[32m\x1b7\x1b[m\r\n\r\nbelow', later: '\x1b8back' },
  'a scroll region in origin mode': { before: `${HISTORY}\x1b[4;9r\x1b[?6h\x1b[2;2H`, during: SCROLL, later: '\x1b[Htop' },
  'insert mode, with no wrapping': { before: 'abcdef\r\x1b[4h\x1b[?7l', during: LONG },
  'a hidden cursor, and the modes of input': { before: '\x1b[?25l\x1b[?1h\x1b=\x1b[?2004h\x1b[?1003h\x1b[?1006h\x1b[5 q\x1b[20h', later: 'a\nb' },
  'a frame that is half drawn': { before: '\x1b[?2026hhalf', during: ' whole\x1b[?2026l' },
  'output cut inside a control sequence': { before: 'a\x1b[38;2;10;2', during: '0;30mcolour' },
  'output cut inside a private sequence': { before: 'a\x1b[?20', during: '04hb' },
  'output cut inside a link': { before: 'a\x1b]8;;file:', during: '///a\x07b' },
  'output cut inside a character': { before: BYTES.slice(0, 2), during: BYTES.slice(2) },
  'output cut inside a surrogate pair': { before: 'a\ud83d', during: '\ude00b' },
  'a question for the terminal': { before: HISTORY, during: '\x1b[6n\x1b[c' },
  'a program that starts meanwhile': { before: HISTORY, during: EDITOR },
  'a reset by the app': { before: EDITOR, reset: true, during: 'after' },
  'a full-screen program': { before: EDITOR, later: 'typed' },
  'a full-screen program with every mode': { before: `${EDITOR}\x1b7\x1b[3g\x1bH\x1b[3;12r\x1b[?6h\x1b[4h\x1b[?25l\x1b[?1002h\x1b(0`, during: SCROLL, later: '\x1b8\r\ttab' },
  'a full-screen program that ends meanwhile': { before: EDITOR, during: '\x1b[?1049lbye' },
  'a shell, made smaller': { before: HISTORY + LONG + '\r\n$ ', size: [50, 11], during: 'held' },
  'a shell, made larger': { before: HISTORY + LONG + '\r\n$ ', size: [82, 19], during: 'held' },
  'a full-screen program, made smaller': { before: EDITOR, size: [50, 11], during: 'held' },
  'a full-screen program, made larger': { before: EDITOR, size: [82, 19], during: '\x1b[19;70H\theld' },
};

for (const [version, xterm] of Object.entries(XTERMS)) {
  describe(`xterm.js ${version} is given back as it was`, () => {
    for (const [name, story] of Object.entries(CASES)) {
      test(name, async (t) => {
        const { world, repo, app } = await openApp(t, browser, xterm);
        // As JSON, since half a surrogate pair does not survive the trip otherwise.
        await app.page.evaluate(async ([json, options]) => {
          window.story = JSON.parse(json);
          window.both = ['one', 'two'].map(window.openTerminal);
          window.docent = await window.Docent.mount({ terminal: window.both[0], ...options });
          await Promise.all(window.both.map((terminal) => window.write(terminal, window.story.before)));
          await window.nextFrames();
          window.both.forEach((terminal) => terminal.scrollLines(window.story.scroll ?? 0));
        }, [JSON.stringify(story), connection(world)]);
        await clients(world, 1);
        await walk(world, repo);
        await app.sees(/^.*The first step/, "const wide = '中文 😀'", 'line 2;', '1/1');
        await until(async () => (await app.page.locator('#one .xterm-rows').innerText()).includes('line'), () => 'the review to be painted');
        await app.page.evaluate(() => {
          const { size, reset, during = '' } = window.story;
          window.written = window.both.map((terminal) => {
            if (size) terminal.resize(...size);
            if (reset) terminal.reset();
            return window.write(terminal, during);
          });
        });
        await until(async () => (await app.rows()).at(-1).includes('1/1'), () => 'the bar on the last row');
        await app.press('q');
        await until(() => app.page.evaluate(() => !window.docent.active));
        const [borrowed, untouched] = await app.page.evaluate(async () => {
          await Promise.all(window.written);
          await Promise.all(window.both.map((terminal) => window.write(terminal, window.story.later ?? '')));
          await window.nextFrames();
          return window.both.map((terminal) => ({ ...window.inspect(terminal), painted: terminal.element.querySelector('.xterm-rows').textContent.replace(/\s/g, '') }));
        });
        assert.deepEqual(borrowed, untouched);
      });
    }
  });
}
