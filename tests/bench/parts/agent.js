// What an agent asks of a session: as a whole process, and over MCP.

import { setTimeout as pause } from 'node:timers/promises';
import { medianOf, timed } from '../clock.js';

function unlessTooLarge(error) {
  if (!error.message.includes('too-large')) throw error;
}

export default async function agent(bench, figures) {
  const { world, probe } = bench;
  const session = (...args) => bench.time(['session', ...args, '--json']);
  const { path, line } = await bench.open();
  const [flags, place] = [['--file', path, '--new-line', line], { file: path, newLine: line }];
  const requests = [
    ['`context`: CLI / MCP', ['context'], 'inspect', { action: 'context' }],
    ['`navigate`', ['navigate', ...flags], 'navigate', place],
    ['`comment add`', ['comment', 'add', ...flags, '--summary', 'Hm'], 'comment', { action: 'add', filePath: path, newLine: line, summary: 'Hm' }],
    ['`comment list`', ['comment', 'list'], 'inspect', { action: 'comments' }],
    ['`highlight add`', ['highlight', 'add', ...flags, '--start', 0, '--end', 1], 'highlight', { action: 'add', ...place, start: 0, end: 1 }],
    ['`list`', ['list'], 'inspect', { action: 'list' }],
    ['`review`', ['review'], 'inspect', { action: 'review' }],
  ];
  for (const [name, args, ...call] of requests) {
    figures[name] = [await medianOf(15, () => session(...args)), await medianOf(15, () => timed(() => bench.tool(...call))).catch(unlessTooLarge)];
  }
  // Above, each call meets a browser that is still painting the last one's comment.
  figures['`comment add`, 100 ms apart'] = await medianOf(15, () => pause(100).then(() => session('comment', 'add', ...flags, '--summary', 'Hm')));
  await world.session('comment', 'clear', '--yes');
  await world.session('highlight', 'clear');
  await bench.settle();
  figures['`navigate` to the moved window'] = await medianOf(9, (round) => probe.until(/▌/, () => session('navigate', '--file', path, '--new-line', line + 1 - (round % 2))));
  figures['`review`, straight after opening'] = await medianOf(5, async () => {
    await bench.reset();
    await bench.command(['--no-wait']);
    return session('review');
  });
}
