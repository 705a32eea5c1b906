// The code index, beside `git grep`. It edits a copy, so the repository stays as it was.

import assert from 'node:assert/strict';
import { appendFileSync, cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { mcpClient } from '../support/mcp-client.js';
import { Repo } from '../support/world.js';

/** `work` runs `count` times, each after `prepare`. */
async function medianMs(count, work, prepare = () => {}) {
  const times = [];
  for (let turn = 0; turn < count; turn++) {
    prepare(turn);
    const started = performance.now();
    await work(turn);
    times.push(performance.now() - started);
  }
  return times.sort((a, b) => a - b)[count >> 1];
}

/** Builds are whole processes. A query is an MCP round trip, to the index as it stands. */
export async function indexBench(world, repoPath) {
  const copy = new Repo(join(world.folder, 'index-bench'), world.env);
  cpSync(repoPath, copy.path, { recursive: true, verbatimSymlinks: true });
  const client = await mcpClient(world, copy.path);
  try {
    const rebuild = (...args) => world.json(['index', 'rebuild', ...args], { cwd: copy });
    const classes = copy.git('grep', '-I', '--only-matching', '-z', '-E', '^class [A-Za-z]{6,}').trim().split('\n');
    const samples = Array.from({ length: 21 }, (_, nth) => classes[Math.floor((nth * classes.length) / 21)].split('\0class '));
    const edit = (turn) => appendFileSync(copy.file(samples[0][0]), `\nedited_${turn} = 1\n`);
    const query = async (turn) => {
      const { content } = await client.callTool({ name: 'search', arguments: { query: samples[turn][1], cached: true } });
      assert.ok(JSON.parse(content[0].text).places[0].isDefinition);
    };
    const forget = () => rmSync(join(world.home, 'index'), { recursive: true, force: true });
    return {
      'index: full build': await medianMs(3, () => rebuild(), forget),
      'index: one changed file': await medianMs(9, async () => assert.equal((await rebuild()).indexed, 1), edit),
      'index: query': await medianMs(samples.length, query),
      'git grep': await medianMs(samples.length, (turn) => copy.git('grep', '-n', '-w', '-F', samples[turn][1])),
    };
  } finally {
    await client.close();
    rmSync(copy.path, { recursive: true, force: true });
  }
}
