// The index beside `git grep`, the Git review protocol, and our own share of a model's work.

import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findings, scriptedModel } from '../../support/model.js';
import { Socket } from '../../support/socket.js';
import { medianOf, timed } from '../clock.js';

export default async function assist(bench, figures) {
  const { world, repo } = bench;
  const { path, line } = await bench.open();
  const original = repo.read(path);
  const defined = repo.git('grep', '-Ih', '--only-matching', '-E', '(class|function|fn|func|def) [A-Za-z_]{8,}').trim().split('\n');
  const name = (round) => defined[Math.floor((round * defined.length) / 11)].split(' ')[1];

  figures['index: full build'] = await medianOf(3, () => {
    rmSync(join(world.home, 'index'), { recursive: true, force: true });
    return bench.time(['index', 'rebuild']);
  });
  figures['index: one changed file'] = await medianOf(5, (round) => {
    appendFileSync(repo.file(path), `\nedited_${round} = 1\n`);
    return bench.settle().then(() => bench.time(['index', 'rebuild']));
  });
  repo.write({ [path]: original });
  await bench.settle();
  figures['`git grep --untracked`'] = await medianOf(11, (round) => bench.time(['grep', '--untracked', '-nF', name(round)], { program: 'git' }));
  for (const cached of [false, true]) {
    figures[`search${cached ? ', `cached`' : ''}: CLI / MCP`] = await medianOf(11, async (round) => [
      await bench.time(['index', 'search', name(round), ...(cached ? ['--cached'] : [])]),
      await timed(() => bench.tool('search', { query: name(round), cached })),
    ]);
  }

  const socket = await Socket.gitReview(bench, world, repo.path);
  const ask = (command, data = {}) => medianOf(3, () => timed(async () => {
    const { code, msg } = await socket.ask(command, data);
    if (code !== 200) throw new Error(`${command}: ${msg}`);
  }));
  figures['WebSocket `git_repository_status`'] = await ask('git_repository_status');
  figures['WebSocket `git_diff`: one file / all'] = [await ask('git_diff', { files: [path] }), await ask('git_diff')];

  // It answers at once.
  const model = await scriptedModel(bench, world, findings([path, line, 'Hm']));
  const review = () => bench.time(['review', '--no-open', '--', path]);
  figures['pre-review of one file: CLI / WebSocket'] = [await medianOf(3, review), await ask('git_review', { files: [path] })];
  model.script = 'Change a file';
  repo.git('add', '--', path);
  figures['commit message: CLI / WebSocket'] = [await medianOf(3, () => bench.time(['commit-message'])), await ask('git_commit_message')];
  repo.git('reset', '--quiet', '--', path);
  rmSync(join(world.home, 'config.toml'));
}
