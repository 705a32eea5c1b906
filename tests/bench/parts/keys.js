// Keys in a change: to the parsed frame, the worst of those, and to the painted frame.

import { appendFileSync } from 'node:fs';
import { medianOf } from '../clock.js';

const times = (count, ...keys) => Array(count).fill(keys).flat();

export default async function keys(bench, figures) {
  const { world, repo, probe } = bench;
  const press = async (name, pressed, pace) => (figures[name] = Object.values(await probe.keys(pressed, pace)));

  figures['next hunk: tuicr'] = bench.tuicr('key');
  const { path } = await bench.open();
  await press('next hunk: parsed / worst / painted', times(30, ']'));
  await press('line', times(15, 'j'));
  await press('page', times(15, 'PageDown'));
  await press('next file', times(10, 'n'));
  await press('split, wrap and tree', times(4, 's', 'w', 't'));
  await press('bottom and top', times(4, 'End', 'Home'));

  figures['search: Enter to the count'] = await medianOf(5, async () => {
    await probe.page.keyboard.type('/return');
    const time = await probe.until(/\/return: \d+ line/, () => probe.page.keyboard.press('Enter'));
    await probe.keys(['Escape', 'Home']);
    return time;
  });

  const original = repo.read(path);
  figures['`git diff HEAD` of one file'] = await medianOf(5, () => bench.time(['diff', 'HEAD', '--', path], { program: 'git' }));
  figures['a saved file to the screen'] = await medianOf(5, async (round) => {
    await world.session('navigate', '--file', path, '--new-line', repo.read(path).trimEnd().split('\n').length);
    await bench.settle();
    return probe.until(new RegExp(`saved${round}`), () => appendFileSync(repo.file(path), `\nsaved${round}\n`));
  });
  repo.write({ [path]: original });

  await bench.reset();
  const indexing = world.start(['-c', 'while :; do "$0" index rebuild --full; done', world.binary], { program: 'sh' });
  await bench.command(['--no-wait']);
  await press('next hunk, while colouring and indexing', times(60, ']'), 40);
  indexing.child.kill();
  await indexing.done;
}
