import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { World, numbered } from '../support/world.js';

async function changed(t) {
  const world = await World.create(t);
  world.repo({ 'src/app.js': numbered('// line', 9) }).replace('src/app.js', '// line 2', 'retry()');
  return world;
}

test('an agent runs the whole loop over MCP', async (t) => {
  const world = await changed(t);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: world.binary, args: ['mcp'], env: world.env, cwd: world.cwd }));
  t.after(() => client.close());
  const call = async (name, args = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    assert.equal(Boolean(isError), 'error' in JSON.parse(content[0].text));
    return JSON.parse(content[0].text);
  };
  const { tools } = await client.listTools();
  for (const { name, description, inputSchema } of tools) assert.ok(description && inputSchema.type === 'object' && !JSON.stringify(inputSchema).includes('$ref'), name);
  assert.ok(tools.find(({ name }) => name === 'navigate').inputSchema.properties.newLine.description);

  assert.deepEqual(await call('inspect', { action: 'list' }), { sessions: [] });
  const { sessionId, url } = await call('open');
  const window = await world.window(url);
  await window.sees('retry');
  assert.deepEqual((await call('inspect', { action: 'review' })).review.files, (await world.session('review')).files);
  assert.equal((await call('navigate', { file: 'src/app.js', newLine: 8 })).result.line, 8);
  await window.cursorOn('line 8');
  await call('comment', { action: 'add', filePath: 'src/app.js', newLine: 2, summary: 'Over MCP' });
  await call('highlight', { action: 'add', file: 'src/app.js', newLine: 2, start: 0, end: 5 });
  await window.sees('Over MCP');
  assert.match((await call('navigate', { file: 'src/app.js', line: 1 })).error.message, /takes no "line"/);
  assert.match((await call('open', { args: ['patch'] })).error.message, /stdin/);

  const waiting = call('wait');
  assert.equal((await call('inspect', { action: 'context' })).context.sessionId, sessionId);
  await window.enter('c', 'Fix this');
  await window.press('q', 'Enter');
  const [{ commentId, summary }] = (await waiting).result.comments;
  assert.equal(summary, 'Fix this');
  assert.equal((await call('comment', { action: 'resolve', commentId })).result.status, 'resolved');
  assert.deepEqual((await call('inspect', { action: 'receipts' })).receipts, [{ commentId, state: 'untouched' }]);
  assert.equal((await call('inspect', { action: 'approvals' })).changedLines, 2);
  assert.deepEqual([await call('inspect', { action: 'flags' }), await call('inspect', { action: 'runs' })], [{ flags: [] }, { runs: [] }]);
  assert.equal((await call('open', { sessionId, args: ['show'] })).result.inputKind, 'show');
  await call('close', { sessionId });

  await call('walk', { action: 'start', steps: [{ file: 'src/app.js', title: 'A step' }] });
  await window.sees('A step', 'retry');
  assert.equal((await call('walk', { action: 'coverage' })).coveredLines, 2);
  await window.enter('c', 'On the step');
  await window.press('q', 'q');
  assert.equal((await call('walk', { action: 'wait' })).comments[0].text, 'On the step');
});

test('the commands in the skill run', async (t) => {
  const world = await changed(t);
  const skill = (await world.run(['skill'])).stdout;
  assert.match(skill, /^---\nname: docent\ndescription: .+\n---\n/);
  const blocks = (language) => [...skill.matchAll(new RegExp(`\`\`\`${language}\n([^\`]*)\`\`\``, 'g'))].flatMap((block) => block[1].trim().split('\n'));
  assert.ok(blocks('sh').length > 8);
  let commentId;
  for (const line of blocks('sh')) {
    if (line.includes('session wait')) {
      const window = await world.window();
      await window.sees('retries twice');
      await window.enter('c', 'Only once?');
      await window.press('q', 'Enter');
    }
    const { code, stdout, stderr } = await world.run(['-c', line.replace('COMMENT_ID', commentId)], { program: 'sh', env: { PATH: `${dirname(world.binary)}:${process.env.PATH}` } });
    assert.equal(code, 0, `${line}: ${stderr}`);
    commentId ??= /\bid (\w+)_[^]*Only once/.exec(stdout)?.[1];
  }
  await world.open(['walk', '-'], { input: blocks('json')[0] });
});
