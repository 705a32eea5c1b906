// Plays one review from the walk to round two, and takes the README's pictures on the way.

import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { ROOT, World } from './support/world.js';

const CLIENT = `import { HttpError } from './errors';

/** Fetches JSON, and throws if the server refuses. */
export async function getJson<T>(url: string): Promise<T> {
  const response = await fetch(url);
  if (!response.ok) throw new HttpError(response.status);
  return response.json();
}
`;
const RETRY = `import { HttpError } from './errors';

const ATTEMPTS = 5;

/** Runs \`work\` again when it fails, waiting longer each time. */
export async function withRetry<T>(work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === ATTEMPTS || !(error instanceof HttpError)) throw error;
      await sleep(100 * 2 ** attempt);
    }
  }
}

function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
`;
const TEST = "test('gives up on a 404', async () => {\n  await expect(getJson('/missing')).rejects.toThrow();\n});\n";

const world = await World.create();
world.hasFixedGrid = false;
try {
  const repo = world.repo({ 'src/client.ts': CLIENT, 'src/client.test.ts': TEST }, 'shop').write({ 'src/retry.ts': RETRY });
  repo.replace('src/client.ts', "errors';\n", "errors';\nimport { withRetry } from './retry';\n").replace('src/client.ts', 'if the server refuses', 'if the server keeps refusing');
  repo.replace('src/client.ts', 'fetch(url)', 'withRetry(() => fetch(url))');
  const steps = [
    { file: 'src/retry.ts', start: 3, end: 19, title: 'Retry with a growing pause', highlight: [11, 12], note: 'Only HTTP errors are tried again, at most five times. Anything else is thrown at once.' },
    { file: 'src/client.ts', start: 4, end: 9, title: 'The client uses it' },
  ];
  const window = await world.review(['walk', '-'], { input: JSON.stringify(steps), viewport: { width: 1100, height: 560 } });
  const shoot = async (name) => {
    await pause(1200);
    await window.page.screenshot({ path: join(ROOT, `docs/${name}.png`) });
  };
  await window.sees('ATTEMPTS');
  await window.click('if (attempt');
  await window.press('v');
  await window.enter('c', 'A 404 will never succeed. Retry only on 5xx.');
  await shoot('walk');

  await window.press('n');
  await window.click('const response');
  await window.press('v');
  await window.enter('c', 'fetch does not throw on a bad status, so this never retries.');
  await window.press('q', 'Enter');
  const [first, second] = (await world.walk({ action: 'wait' })).comments.map(({ id }) => id);
  await world.session('reload', '--', 'diff', 'HEAD');
  await world.session('comment', 'add', '--reply-to', second, '--summary', 'Right. I will move the check inside.');
  await window.page.emulateMedia({ colorScheme: 'light' });
  await window.page.setViewportSize({ width: 1500, height: 640 });
  await window.sees('move the check');
  await window.press('L');
  await window.lacks('shop since the last round', { beside: 'move the check' });
  await window.press('s');
  await shoot('change');

  await window.press('s', 'q', 'Enter');
  await world.session('wait');
  repo.replace('src/retry.ts', '!(error instanceof HttpError)', '!(error instanceof HttpError) || error.status < 500').replace('src/client.test.ts', 'test(', 'test.skip(');
  await world.session('comment', 'resolve', first, '--summary', 'Only 5xx is retried now.');
  await world.session('comment', 'resolve', second, '--summary', 'Fixed.');
  await window.page.emulateMedia({ colorScheme: 'dark' });
  await window.page.setViewportSize({ width: 1280, height: 700 });
  await world.open(['diff', 'HEAD']);
  await window.sees('did not ask for');
  await shoot('round');
} finally {
  await world.close();
}
