// From a command to changed lines in a window that is open, and what that costs in memory.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { onPath } from '../../support/browser.js';
import { medianOf } from '../clock.js';
import { CHANGED } from '../probe.js';
import { cpuTime, family, megabytes } from '../processes.js';

export default async function opening(bench, figures) {
  const { world, repo, probe } = bench;
  const firstScreen = (count, open, watch = probe.until) => medianOf(count, () => bench.reset().then(() => watch.call(probe, CHANGED, open)));
  const command = (...args) => () => bench.command([...args, '--no-wait']);

  figures['`git diff HEAD`'] = await medianOf(5, () => bench.time(['diff', 'HEAD'], { program: 'git' }));
  figures['`git status -uall`'] = await medianOf(5, () => bench.time(['status', '-uall'], { program: 'git' }));
  figures['first screen: tuicr'] = bench.tuicr('first');
  figures['first screen: `docent`'] = await firstScreen(9, command());

  await probe.keys(Array(20).fill(']'));
  await bench.settle();
  figures['MB after 20 hunks: tuicr'] = bench.tuicr('memory');
  figures['MB after 20 hunks: host / tab'] = [megabytes(family(world.daemonPid)), await probe.megabytes()];
  const peak = async (...args) => (await world.run(['--format=%M', 'sh', '-c', 'git "$@" >/dev/null', 'sh', ...args], { program: 'time' })).stderr / 1024;
  if (onPath('time')) figures['MB at their peak: those two gits'] = [await peak('diff', 'HEAD'), await peak('status', '-uall')];
  // By now its gits have ended.
  await pause(2000);
  const before = cpuTime(family(world.daemonPid));
  await pause(3000);
  figures['CPU time in 3 idle seconds'] = cpuTime(family(world.daemonPid)) - before;

  await probe.keys(['Home']);
  figures['first screen: its last colours'] = (await firstScreen(3, command(), probe.untilColoured))[1];
  await bench.tool('inspect', { action: 'list' });
  figures['first screen: MCP `open`'] = await firstScreen(3, () => bench.tool('open', {}));
  const patch = join(world.folder, 'change.patch');
  writeFileSync(patch, execFileSync('git', ['diff', 'HEAD'], { cwd: repo.path, env: world.env, maxBuffer: 1 << 30 }));
  figures['first screen: `patch FILE`'] = await firstScreen(3, command('patch', patch));
  figures['first screen: `show`'] = await firstScreen(3, command('show', repo.git('stash', 'create').trim()));
}
