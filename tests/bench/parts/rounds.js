// Commenting, approving, finishing, and the next round.

import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { medianOf, timed } from '../clock.js';

export default async function rounds(bench, figures) {
  const { world, repo, probe } = bench;
  const { keyboard } = probe.page;
  const { path, line } = await bench.open();
  await world.session('navigate', '--file', path, '--new-line', line);
  figures['a comment: Enter to stored'] = await medianOf(5, async (round) => {
    await keyboard.type(`cNumber ${round}`);
    return probe.untilEvent('comment', () => keyboard.press('Enter'));
  });
  figures['approve: parsed / worst / painted'] = Object.values(await probe.keys(Array(10).fill('a')));
  await bench.settle();
  for (const action of ['approvals', 'flags']) {
    figures[`\`${action}\`: CLI / MCP`] = await medianOf(5, async () => [await bench.time(['session', action, '--json']), await timed(() => bench.tool('inspect', { action }))]);
  }
  figures['`docent check`'] = await medianOf(3, () => bench.time(['check'], { status: 1 }));
  figures['`docent comments`'] = await medianOf(3, () => bench.time(['comments']));

  const finish = async () => {
    await keyboard.press('q');
    await probe.window.sees('for the agent');
    return timed(() => Promise.all([keyboard.press('Enter'), bench.command(['session', 'wait'])]));
  };
  // SQLite's header has the size of a page, the number of pages, and how many of those are free.
  const used = (file) => (file.readUInt16BE(16) * (file.readUInt32BE(28) - file.readUInt32BE(36))) / 1024;
  const storeSize = () => world.run(['daemon', 'restart', '--yes']).then(() => used(readFileSync(join(world.home, 'docent.db'))));
  await bench.reset();
  const [original, sizes] = [repo.read(path), [await storeSize()]];
  await bench.open();
  figures['finishing: Enter to `wait`'] = await finish();
  sizes.push(await storeSize());
  figures['the next round: first screen / finishing'] = await medianOf(3, async (round) => {
    appendFileSync(repo.file(path), `\nround${round}\n`);
    await bench.settle();
    return [await probe.until(new RegExp(`round${round}`), () => bench.command(['--no-wait'])), await bench.settle().then(finish)];
  });
  sizes.push(await storeSize());
  figures['kB stored: first round / three more'] = [sizes[1] - sizes[0], sizes[2] - sizes[1]];
  await bench.open();
  figures['`receipts`'] = await medianOf(3, () => bench.time(['session', 'receipts', '--json']));
  figures['`docent run -- true`'] = await medianOf(3, () => bench.time(['run', '--', 'true']));
  repo.write({ [path]: original });
}
