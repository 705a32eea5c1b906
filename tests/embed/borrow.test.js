// What happens around a review on an app's own terminal.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { launch, until } from '../support/browser.js';
import { AppWindow, XTERMS, clients, connection, openApp, walk } from './app.js';

const browser = await launch();
after(() => browser.close());

for (const [version, xterm] of Object.entries(XTERMS)) {
  /** An app with docent mounted on a focused terminal that has shown `output`. */
  async function mounted(t, output = '$ ') {
    const { world, repo, app } = await openApp(t, browser, xterm);
    await app.page.evaluate(async ([output, options]) => {
      window.terminal = window.openTerminal('one');
      window.terminal.focus();
      await window.write(window.terminal, output);
      window.docent = await window.Docent.mount({ terminal: window.terminal, ...options });
      window.events = [];
      for (const name of ['start', 'comment', 'finish']) window.docent.on(name, (event) => window.events.push({ name, ...event }));
      window.terminal.sent = '';
    }, [output, connection(world)]);
    await clients(world, 1);
    const review = async (title = 'The first step') => {
      const sessionId = await walk(world, repo, title);
      await app.sees(title, 'line 2;');
      return sessionId;
    };
    const sent = () => app.page.evaluate(() => window.write(window.terminal, '').then(() => window.terminal.sent));
    return { world, repo, app, review, sent };
  }

  describe(`on xterm.js ${version}`, () => {
    test('a walk is read, commented on and finished, and the app is told', async (t) => {
      const { world, app, review, sent } = await mounted(t);
      const sessionId = await review();
      await app.commentAndFinish('这里有个bug');
      const { comments } = await world.walk({ action: 'wait' });
      assert.deepEqual(comments.map((comment) => comment.text), ['这里有个bug']);
      // A quick person leaves before the daemon has said that the comment is stored.
      const events = await until(() => app.page.evaluate(() => window.events.length >= 3 && window.events.toSorted((a, b) => a.name.localeCompare(b.name))));
      assert.deepEqual(events.map((event) => [event.name, event.sessionId]), [['comment', sessionId], ['finish', sessionId], ['start', sessionId]]);
      assert.deepEqual([events[0].text, events[1].finished], ['这里有个bug', true]);
      await app.press('l', 's');
      assert.equal(await sent(), 'ls');
    });

    test('no key, paste, click, wheel or change of focus reaches the program', async (t) => {
      const { app, review, sent } = await mounted(t, '\x1b[?1003h\x1b[?1006h\x1b[?1004h\x1b[?2004h');
      await app.page.evaluate(() => window.terminal.onKey(({ key }) => (window.terminal.sent += key)));
      await review();
      await app.press('j', 'Control+c', 'ArrowUp', 'F5', 'Z');
      await app.page.keyboard.insertText('中');
      await app.page.evaluate(() => window.terminal.paste('rm'));
      await app.drag('line 2;', 'line 4;');
      await app.page.mouse.wheel(0, 100);
      await app.page.mouse.move(700, 600);
      await app.commentAndFinish('text');
      assert.equal(await sent(), '');
      await app.page.evaluate(() => window.terminal.paste('ls'));
      await app.page.mouse.click(12, 12);
      assert.equal(await sent(), '\x1b[200~ls\x1b[201~\x1b[<35;1;1M\x1b[<0;1;1M\x1b[<0;1;1m');
    });

    test('a program is told afterwards that it has lost the focus', async (t) => {
      const { world, app, review, sent } = await mounted(t, '\x1b[?1004h');
      await review();
      await app.page.locator('input').focus();
      await world.walk({ action: 'stop' });
      assert.equal(await sent(), '\x1b[O');
    });

    test('a review leaves the focus where the person is typing', async (t) => {
      const { app, review } = await mounted(t);
      await app.page.locator('input').focus();
      await review();
      await app.press('q');
      assert.equal(await app.page.locator('input').inputValue(), 'q');
    });

    test('held writes keep their order and their bytes, and are answered once parsed', async (t) => {
      const { app, review } = await mounted(t);
      await review();
      await app.page.evaluate(() => {
        const [bytes, note] = [new TextEncoder().encode('bytes '), (name) => () => window.parsed.push([name, window.terminal.buffer.active.type])];
        window.parsed = [];
        window.terminal.write('text ', note('text'));
        window.terminal.write(bytes, note('bytes'));
        bytes.fill(88);
        window.terminal.writeln('line', note('line'));
      });
      await app.press('j', 'q');
      await app.sees('$ text bytes line');
      const parsed = await until(() => app.page.evaluate(() => window.parsed.length === 3 && window.parsed));
      assert.deepEqual(parsed, [['text', 'normal'], ['bytes', 'normal'], ['line', 'normal']]);
    });

    test('past the bound the oldest output is dropped, and every write is still answered', async (t) => {
      const { app, review } = await mounted(t);
      await review();
      await app.page.evaluate(() => {
        window.answered = 0;
        // Null characters draw nothing, so the notice stays on the screen.
        for (let index = 0; index < 64; index++) window.terminal.write(`<${index}>`.padEnd(1 << 20, '\0'), () => window.answered++);
      });
      await until(() => app.page.evaluate(() => window.answered === 57));
      await app.press('q');
      await app.sees('was dropped]\n<57><58><59><60><61><62><63>');
      await until(() => app.page.evaluate(() => window.answered === 64));
    });

    test('one write that is past the bound keeps its end', async (t) => {
      const { app, review } = await mounted(t);
      await review();
      await app.page.evaluate(() => window.terminal.write(`start${'\0'.repeat(9 << 20)}end`));
      await app.press('q');
      await app.sees('was dropped]\nend');
    });

    test('walks that are replaced or stopped at once lose no output', async (t) => {
      const { world, repo, app, review } = await mounted(t, '');
      await app.page.evaluate(() => {
        window.count = 0;
        window.timer = setInterval(() => window.terminal.write(`${window.count++} `));
      });
      for (let round = 0; round < 12; round++) {
        await walk(world, repo, `Round ${round}`);
        if (round % 3) await world.walk({ action: 'stop' });
      }
      await review('The last walk');
      await app.press('q');
      const [text, count] = await app.page.evaluate(async () => {
        clearInterval(window.timer);
        await window.write(window.terminal, '');
        const buffer = window.terminal.buffer.active;
        return [Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y).translateToString(true)).join(''), window.count];
      });
      assert.equal(text, Array.from({ length: count }, (_, index) => `${index} `).join(''));
    });

    test('reviews that come and go behind a busy parser lose no output and no reply', async (t) => {
      const { world, repo, app, sent } = await mounted(t);
      await app.page.evaluate(() => {
        window.terminal.parser.registerOscHandler(777, () => new Promise((done) => (window.goOn = () => done(true))));
        window.terminal.write('\x1b]777;\x07early \x1b[5n');
      });
      const becomes = (active) => until(() => app.page.evaluate((active) => window.docent.active === active, active));
      await walk(world, repo);
      await becomes(true);
      await app.page.evaluate(() => window.terminal.write('first '));
      await world.walk({ action: 'stop' });
      await becomes(false);
      await walk(world, repo, 'Another walk');
      await becomes(true);
      await app.page.evaluate(() => (window.terminal.write('second'), window.goOn()));
      await app.sees('Another walk');
      await app.press('q');
      await app.sees('$ early first second');
      assert.equal(await sent(), '\x1b[0n');
    });

    test('dispose during a review gives the terminal back, and leaves no listener or socket', async (t) => {
      const { world, repo, app } = await openApp(t, browser, xterm);
      const devtools = await app.page.context().newCDPSession(app.page);
      const listeners = async (expression) => {
        const { result } = await devtools.send('Runtime.evaluate', { expression });
        return (await devtools.send('DOMDebugger.getEventListeners', { objectId: result.objectId })).listeners.map((listener) => listener.type).sort();
      };
      const state = async () => ({
        listeners: await Promise.all(['window', 'document', 'terminal.element', 'terminal.textarea'].map(listeners)),
        ...(await app.page.evaluate(() => window.write(window.terminal, '').then(() => window.inspect(window.terminal)))),
      });
      await app.page.evaluate(() => window.write((window.terminal = window.openTerminal('one')), '$ '));
      // Playwright adds listeners of its own when it first looks for an element.
      assert.equal(await app.field.count(), 0);
      const before = await state();
      await app.page.evaluate(async (options) => (window.docent = await window.Docent.mount({ terminal: window.terminal, ...options })), connection(world));
      await clients(world, 1);
      await walk(world, repo);
      await app.sees('line 2;');
      await app.press('c', 'a');
      assert.equal(await app.field.inputValue(), 'a');
      await app.page.evaluate(() => (window.docent.dispose(), window.docent.dispose()));
      await clients(world, 0);
      assert.equal(await app.field.count(), 0);
      assert.deepEqual(await state(), before);
      await app.press('j');
      assert.equal(await app.page.evaluate(() => window.terminal.sent), 'j');
    });

    for (const order of [['docent', 'terminal'], ['terminal', 'docent']]) {
      test(`closing a pane during a review throws nothing, the ${order[0]} first`, async (t) => {
        const { world, app, review } = await mounted(t);
        await review();
        await app.page.evaluate((order) => {
          window.terminal.write('held');
          order.forEach((name) => window[name].dispose());
          return window.nextFrames();
        }, order);
        await clients(world, 0);
        assert.deepEqual(app.errors, []);
      });
    }

    test('two viewers on one page show their own walks', async (t) => {
      const { world, repo, app } = await openApp(t, browser, xterm);
      await app.page.evaluate(async (options) => {
        const mount = (id) => window.Docent.mount({ terminal: window.openTerminal(id), ...options });
        [window.first, window.second] = await Promise.all(['one', 'two'].map(mount));
      }, connection(world));
      await clients(world, 2);
      const views = ['first', 'second'].map((name) => Object.assign(new AppWindow(app.page), { name }));
      const sessions = { Apples: await walk(world, repo, 'Apples'), Pears: await walk(world, world.repo({}, 'other'), 'Pears') };
      const titles = await Promise.all(views.map(async (view) => (await view.sees(/Apples|Pears/)).match(/Apples|Pears/)[0]));
      assert.deepEqual(titles.toSorted(), ['Apples', 'Pears']);
      await app.page.evaluate(() => window.first.terminal.focus());
      await views[0].commentAndFinish(`on ${titles[0]}`);
      await app.page.evaluate(() => (window.first.dispose(), window.second.terminal.focus()));
      await views[1].commentAndFinish(`on ${titles[1]}`);
      for (const [title, sessionId] of Object.entries(sessions)) {
        assert.deepEqual((await world.walk({ action: 'wait', sessionId })).comments.map((comment) => comment.text), [`on ${title}`]);
      }
    });

    test('with the daemon dead, the person can still leave', async (t) => {
      const { world, app, review } = await mounted(t, '$ mine');
      await review();
      await world.killDaemon();
      await app.press('q');
      await app.sees('Not checked');
      await app.press('Enter');
      await app.sees('$ mine');
    });
  });
}
