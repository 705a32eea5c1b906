// The ways in which real model servers differ, and fail without saying so.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure, findings, scriptedModel } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { World, numbered } from '../support/world.js';

const REVIEW = ['review', '--no-open'];

async function staged(t, files = { 'a.js': 'five;\n' }) {
  const world = await World.create(t);
  const repo = world.repo({ 'a.js': 'a;\n' }).write(files);
  repo.git('add', '.');
  return { world, repo };
}

test('a message that was cut short for any reason never reaches stdout', async (t) => {
  const { world } = await staged(t);
  const model = await scriptedModel(t, world, '');
  for (const reason of ['abort', 'insufficient_system_resource', 'error', 'tool_calls']) {
    model.script = (reply) => reply.say('Half a mess').end({ reason });
    const { code, stdout, stderr } = await world.run(['commit-message']);
    assert.deepEqual([code, stdout], [1, '']);
    assert.match(stderr, new RegExp(`cut short \\(${reason}\\)`));
  }
  model.script = (reply) => reply.say('Whole').end({ reason: 'eos' });
  assert.equal((await world.json(['commit-message'])).message, 'Whole');
});

test('a server that drops a part of the prompt is asked again with less, until it has read every line', async (t) => {
  const { world } = await staged(t, { 'big.js': numbered('big', 1500) });
  const read = [];
  const keepingAtMost = (context, answer) => (reply, { body }) => {
    const prompt = body.messages.map(({ content }) => content).join('\n');
    const tokens = Math.ceil(prompt.length / 2.5);
    if (tokens <= context) read.push(prompt);
    reply.say(tokens <= context ? answer : 'Nonsense').end({ promptTokens: body.stream_options.include_usage && (tokens <= context ? tokens : context / 2 + 2) });
  };
  const model = await scriptedModel(t, world, keepingAtMost(4096, findings()));
  const { code, stderr } = await world.run(REVIEW);
  assert.match(stderr, /read only 2050 tokens[^]*OLLAMA_CONTEXT_LENGTH[^]*0 findings/);
  assert.deepEqual([code, read.join('').match(/^(\d+) \+ big \1;$/gm).length], [0, 1500]);
  model.script = keepingAtMost(4096, 'Add big');
  const { message, leftOut } = await world.json(['commit-message']);
  assert.deepEqual([message, leftOut[0].file], ['Add big', 'big.js']);
  model.script = keepingAtMost(2048, findings());
  assert.match(await world.fails(REVIEW), /docent: the model's server read only 1026 tokens/);
});

test('an overloaded stream is asked for again, and an empty account is not', async (t) => {
  const { world } = await staged(t);
  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  const model = await scriptedModel(t, world, (reply) => (model.requests.length === 1 ? reply.say('Half').event(overloaded) : reply.say('Whole').end()), { provider: 'anthropic' });
  assert.equal((await world.json(['commit-message'])).message, 'Whole');
  model.script = ({ response }) => response.writeHead(429).end('{"error":{"message":"No credit","type":"insufficient_quota"}}');
  assert.match(await world.fails(['commit-message']), /429: No credit/);
  assert.equal(model.requests.length, 3);
});

test("a reply's limit leaves room for reasoning, and goes by the name that the server takes", async (t) => {
  const { world } = await staged(t);
  for (const [settings, refused, complaint, expected] of [
    [{}, () => false, '', {}],
    [{ reply_tokens: 900 }, (body) => body.max_tokens, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", { max_completion_tokens: 900 }],
    [{ reply_tokens: 900 }, (body) => body.stream_options, 'Unrecognized request argument supplied: stream_options', { max_tokens: 900 }],
    [{ provider: 'anthropic' }, () => false, '', { max_tokens: 32000 }],
    [{ provider: 'anthropic' }, (body) => body.max_tokens > 8192, 'max_tokens: 32000 > 8192', { max_tokens: 8000 }],
  ]) {
    const model = await scriptedModel(t, world, (reply, { body }) => (refused(body) ? reply.refuse(400, complaint) : reply.say('Fix').end()), settings);
    await world.json(['commit-message']);
    assert.deepEqual(Object.fromEntries(Object.entries(model.requests.at(-1).body).filter(([key]) => key.startsWith('max_'))), expected);
  }
});

test('a base URL is completed as each kind of server expects', async (t) => {
  const { world } = await staged(t);
  const model = await scriptedModel(t, world, 'Fix');
  for (const [provider, base, path] of [
    ['anthropic', '/anthropic', '/anthropic/v1/messages'],
    ['anthropic', '/api/v1/', '/api/v1/messages'],
    ['anthropic', '/own/messages', '/own/messages'],
    ['openai', '', '/v1/chat/completions'],
    ['openai', '/api/paas/v4', '/api/paas/v4/chat/completions'],
    ['openai', '/v1/chat/completions', '/v1/chat/completions'],
  ]) {
    configure(world, { provider, url: model.url + base, name: 'm' });
    await world.json(['commit-message']);
    assert.equal(model.requests.at(-1).path, path);
  }
});

test('reasoning that only a closing tag marks is in no message and no finding', async (t) => {
  const { world, repo } = await staged(t);
  const model = await scriptedModel(t, world, 'The change swaps a word.\nSo I say that.\n</think>\n\nSay five\n\nIt was a.');
  assert.equal((await world.run(['commit-message'])).stdout, 'Say five\n\nIt was a.\n');
  await world.open();
  assert.equal((await (await Socket.gitReview(t, world, repo.path)).ask('git_commit_message')).text, 'Say five\n\nIt was a.');
  const window = await world.review();
  await window.sees('five');
  await window.press('M');
  await window.page.waitForFunction(() => document.querySelector('.docent-text')?.value === 'Say five\n\nIt was a.');
  model.script = `Perhaps ${findings(['a.js', 1, 'Draft'])}, or not.</think>${findings(['a.js', 1, 'Final'])}`;
  assert.deepEqual((await world.json(REVIEW)).findings.map(({ comment }) => comment), ['Final']);
});
