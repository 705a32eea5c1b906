// A branch that has been approved, once upstream and the agent have both moved on.

import { appendFileSync } from 'node:fs';
import { medianOf } from '../clock.js';

export default async function rebase(bench, figures) {
  const { repo, probe } = bench;
  const { path } = await bench.open();
  await bench.closeSessions();
  const trunk = repo.git('branch', '--show-current').trim();
  const changed = repo.git('diff', 'HEAD', '--numstat', '--no-renames', '--diff-filter=M', '-z').split('\0').filter((row) => /^\d/.test(row));
  repo.git('switch', '--quiet', '--create', 'topic');
  repo.commit('The change');
  await bench.open();
  await probe.page.keyboard.press('q');
  await probe.window.sees('Approve all of it');
  await bench.settle();
  await probe.page.keyboard.press('a');
  await probe.window.sees('Press a again');
  await Promise.all([probe.page.keyboard.press('a'), bench.command(['session', 'wait', '--timeout', 600])]);
  figures['`docent check`, all approved'] = await medianOf(3, () => bench.time(['check']));

  // Upstream adds a first line to each edited file, which the rebase keeps wherever it does not conflict.
  repo.git('switch', '--quiet', trunk);
  for (const name of changed.map((row) => row.split('\t')[2])) repo.write({ [name]: `upstream\n${repo.read(name)}` });
  repo.commit('Upstream');
  repo.git('rebase', '--quiet', '--strategy-option=theirs', trunk, 'topic');
  appendFileSync(repo.file(path), '\nrebased\n');
  figures['`git diff` from the base'] = await medianOf(3, () => bench.time(['diff', trunk], { program: 'git' }));
  figures['`docent check` after a rebase'] = await medianOf(3, () => bench.time(['check'], { status: 1 }));
  figures['the round after a rebase: first screen'] = await probe.until(/since the last round/, () => bench.command(['--no-wait']));
}
