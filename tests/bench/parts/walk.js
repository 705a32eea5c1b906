// A walk, beside bat and git.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onPath } from '../../support/browser.js';
import { medianOf, timed } from '../clock.js';
import { CODE } from '../probe.js';

export default async function walk(bench, figures) {
  const { world, probe } = bench;
  const [steps, bat, file] = [bench.steps(), onPath('bat', 'batcat'), join(world.folder, 'walk.json')];
  const original = ({ file, start, end }) => [
    world.run(['--color=always', '--style=numbers', '--paging=never', `--line-range=${start}:${end}`, file], { program: bat }),
    world.run(['diff', 'HEAD', '--color=always', '--', file], { program: 'git' }),
  ];
  if (bat) figures['bat and git, all steps'] = await medianOf(3, () => timed(() => Promise.all(steps.flatMap(original))));

  const start = (count, post, watch = probe.until) => medianOf(count, () => bench.reset().then(() => watch.call(probe, CODE, post)));
  const request = { action: 'start', steps };
  writeFileSync(file, JSON.stringify(request));
  await bench.tool('inspect', { action: 'list' });
  figures['start to step 1: HTTP / CLI / MCP'] = [
    await start(5, () => world.walk(request)),
    await start(3, () => bench.command(['walk', file, '--no-wait'])),
    await start(3, () => bench.tool('walk', request)),
  ];
  figures['start to its last colours'] = (await start(3, () => world.walk(request), probe.untilColoured))[1];
  figures['next step: parsed / worst / painted'] = Object.values(await probe.keys(steps.slice(1).map(() => 'n')));
  figures['HTTP `prev` to the moved window'] = await medianOf(5, () => probe.until(CODE, () => world.walk({ action: 'prev' })));
  await bench.settle();
  for (const action of ['get-comments', 'coverage']) {
    figures[`\`${action}\`: HTTP / MCP`] = await medianOf(5, async () => [await timed(() => world.walk({ action })), await timed(() => bench.tool('walk', { action }))]);
  }
}
