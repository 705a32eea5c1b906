import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World } from '../support/world.js';

const NOTE = '读取配置（文件），检查「每一项」。失败（比如不存在），就返回：错误。'.repeat(4);

/** How many pixels each row with Chinese in it is drawn beyond the terminal's right edge. */
function overflows() {
  const edge = document.querySelector('.xterm-screen').getBoundingClientRect().right;
  const rows = [...document.querySelectorAll('.xterm-rows > div')].filter((row) => row.textContent.includes('，'));
  return rows.map((row) => row.lastElementChild.getBoundingClientRect().right - edge);
}

for (const width of [700, 1000]) {
  test(`full-width punctuation keeps a row inside a window of ${width} px`, async (t) => {
    const world = await World.create(t);
    world.repo({ 'a.txt': 'a\n' });
    const { url } = await world.open(['walk', '-'], { input: JSON.stringify([{ file: 'a.txt', note: NOTE }]) });
    const window = await world.window(url, { viewport: { width, height: 500 } });
    // A borrowed terminal lacks this class, so the rule must not depend on it.
    const trim = await window.page.evaluate(() => {
      const own = document.querySelector('.docent-own');
      own.classList.remove('docent-own');
      const { textSpacingTrim } = getComputedStyle(document.querySelector('.xterm-rows'));
      own.classList.add('docent-own');
      return textSpacingTrim;
    });
    const drawn = await until(() => window.page.evaluate(overflows).then((rows) => rows.length > 1 && rows));
    assert.ok(Math.max(...drawn) < 4, `rows overflow by ${drawn}`);
    assert.equal(trim, 'space-all');
  });
}
