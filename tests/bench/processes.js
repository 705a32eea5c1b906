// What Linux says of processes. One that has ended counts as nothing.

import { readFileSync, readdirSync } from 'node:fs';

function orNothing(read, nothing) {
  try {
    return read();
  } catch {
    return nothing;
  }
}

const read = (path) => orNothing(() => readFileSync(`/proc/${path}`, 'utf8'), '');
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A process and all that it runs. */
export function family(pid) {
  const children = orNothing(() => readdirSync(`/proc/${pid}/task`), []).flatMap((task) => read(`${pid}/task/${task}/children`).split(' ').filter(Boolean));
  return [pid, ...children.flatMap(family)];
}

export const megabytes = (pids) => sum(pids.map((pid) => Number(/Pss: +(\d+)/.exec(read(`${pid}/smaps_rollup`))?.[1] ?? 0))) / 1024;

/** In milliseconds, with that of children that have ended. */
export const cpuTime = (pids) => 10 * sum(pids.flatMap((pid) => read(`${pid}/stat`).split(') ')[1]?.split(' ').slice(11, 15).map(Number) ?? []));
