// `docent --terminal` and tuicr, each timed by the same script on a pty.

import { median } from '../clock.js';
import { family, megabytes } from '../processes.js';

const RUNS = 5;

export default async function terminal(bench, figures) {
  const { world } = bench;
  const [warm, cold] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    await bench.reset();
    const own = bench.onPty([world.binary, '--terminal']);
    await bench.settle();
    warm.push({ ...own, memory: own.memory + megabytes(family(world.daemonPid)) });
    await bench.closeSessions();
    await world.run(['daemon', 'stop']);
    cold.push(bench.onPty([world.binary, '--terminal']));
  }
  const of = (runs, name) => median(runs.map((one) => one[name]));
  figures['first screen: tuicr / docent / with no daemon'] = [bench.tuicr('first'), of(warm, 'first'), of(cold, 'first')];
  figures['key to bytes: tuicr / docent'] = [bench.tuicr('key'), of(warm, 'key')];
  figures['MB after 20 hunks: tuicr / viewer and host'] = [bench.tuicr('memory'), of(warm, 'memory')];
}
