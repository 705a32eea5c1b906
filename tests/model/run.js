// One review and one commit message from a real llama-server. A model this small proves the
// protocol, not the quality of reviews. docs/model.md says how to get the server and the model.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { onPath, until } from '../support/browser.js';
import { configure, listen } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { ROOT, TARGET, World, freePort } from '../support/world.js';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const server = process.env.LLAMA_SERVER ?? onPath('llama-server');
assert.ok(server, 'llama-server is not on PATH. Install llama.cpp, or set LLAMA_SERVER.');

const run = (program, ...args) => execFileSync(program, args, { cwd: ROOT, stdio: 'inherit' });

/** Downloads and converts the model the first time. */
function smallModel() {
  const folder = join(TARGET, 'model');
  const [file, tool] = [join(folder, 'small.gguf'), (name) => join(folder, 'venv/bin', name)];
  if (!existsSync(file)) {
    run('python3', '-m', 'venv', join(folder, 'venv'));
    run(tool('pip'), 'install', '--quiet', 'gguf', 'numpy', 'huggingface_hub');
    run(tool('hf'), 'download', MODEL, 'config.json', 'tokenizer.json', 'tokenizer_config.json', 'model.safetensors', '--local-dir', folder);
    run(tool('python'), join(import.meta.dirname, 'to_gguf.py'), folder, file);
  }
  return file;
}

const file = process.env.MODEL_GGUF ? resolve(process.env.MODEL_GGUF) : smallModel();
if (!process.env.DOCENT_BIN) run('cargo', 'build');

test('llama-server', async (t) => {
  const [world, port] = [await World.create(t), await freePort()];
  // No randomness. So small a model loops without a penalty, and rambles without a push towards its last token.
  const sampling = ['--temp', 0, '--repeat-penalty', 1.3, '--repeat-last-n', 256, ...(process.env.MODEL_GGUF ? [] : ['--logit-bias', '2+3'])];
  const llama = world.start(['-m', file, '--host', '127.0.0.1', '--port', port, '-c', 2048, '--threads', 1, ...sampling], { program: server });
  const isUp = () => fetch(`http://127.0.0.1:${port}/health`).then((reply) => reply.ok, () => false);
  await until(isUp, () => `llama-server: ${llama.stderr}`, 120_000);
  const settings = { url: `http://127.0.0.1:${port}/v1`, name: 'small', context_tokens: 2048, reply_tokens: 400 };
  configure(world, settings);
  const repo = world.repo({ 'mean.py': 'def mean(values):\n    return sum(values) / len(values)\n' });
  repo.replace('mean.py', 'len(values)', '0').git('add', '.');

  await t.test('the server takes the request as it is, and the review ends well', async (t) => {
    const { findings, leftOut } = await world.json(['review', '--no-open']);
    t.diagnostic(JSON.stringify(findings));
    assert.deepEqual(leftOut, []);
  });

  await t.test('a finding arrives in the session', async (t) => {
    // So small a model finds nothing, so a relay has the schema demand one finding. The reply passes untouched.
    const relay = await listen(t, async (request, response) => {
      const body = JSON.parse(Buffer.concat(await request.toArray()));
      const list = Object.assign(body.response_format.json_schema.schema.properties.findings, { minItems: 1, maxItems: 1 });
      Object.assign(list.items.properties.comment, { minLength: 10, maxLength: 120 });
      const reply = await fetch(new URL(request.url, settings.url), { method: 'POST', body: JSON.stringify(body) });
      Readable.fromWeb(reply.body).pipe(response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }));
    });
    configure(world, { ...settings, url: relay });
    t.after(() => configure(world, settings));
    const { findings } = await world.json(['review', '--no-open']);
    t.diagnostic(JSON.stringify(findings));
    assert.deepEqual(findings.map(({ file }) => file), ['mean.py']);
    const window = await Socket.window(t, world, (await world.open()).sessionId);
    await window.take((frame) => frame.Comments?.changed.some(({ body, verdict }) => body.text === findings[0].comment && verdict === 'pending'));
  });

  await t.test('a commit message arrives whole', async (t) => {
    const { message } = await world.json(['commit-message']);
    t.diagnostic(JSON.stringify(message));
    assert.match(message, /\w/);
    assert.doesNotMatch(message, /^```/m);
  });

  await t.test('a reply that is cut at the token limit is reported', async () => {
    configure(world, { ...settings, reply_tokens: 2 });
    assert.match(await world.fails(['review', '--no-open']), /cut at the limit of 2 tokens/);
  });
});
