// A scripted model server on loopback, which speaks OpenAI's and Anthropic's streaming formats.

import { createServer } from 'node:http';

export function findings(...list) {
  return JSON.stringify({ findings: list.map(([file, line, comment, severity = 'warning']) => ({ file, line, severity, comment })) });
}

/** Writes the `[model]` table. */
export function configure(world, settings) {
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  world.write({ 'home/config.toml': `[model]\n${lines.join('')}` });
}

/** Listens on a free port of loopback until the test ends, and returns the origin. */
export async function listen(t, handle) {
  const server = createServer(handle);
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

class Reply {
  constructor(response, isAnthropic) {
    Object.assign(this, { response, isAnthropic });
  }

  event(data) {
    if (!this.response.headersSent) {
      this.response.writeHead(200, { 'content-type': 'text/event-stream' });
      if (this.isAnthropic) {
        this.event({ type: 'message_start', message: { id: 'm', role: 'assistant', content: [], usage: { input_tokens: 1, output_tokens: 1 } } });
        this.event({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } });
      }
    }
    this.response.write(`${this.isAnthropic ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`);
    return this;
  }

  /** Sends text in pieces that end anywhere. */
  say(text) {
    for (const piece of text.match(/[^]{1,7}/gu) ?? []) {
      this.event(this.isAnthropic ? { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: piece } } : { choices: [{ index: 0, delta: { content: piece } }] });
    }
    return this;
  }

  /** `promptTokens` is what the server says that it read. */
  end({ cut = false, reason, promptTokens } = {}) {
    if (this.isAnthropic) {
      this.event({ type: 'content_block_stop', index: 0 });
      this.event({ type: 'message_delta', delta: { stop_reason: reason ?? (cut ? 'max_tokens' : 'end_turn') }, usage: { output_tokens: 1 } });
      this.event({ type: 'message_stop' }).response.end();
    } else {
      this.event({ choices: [{ index: 0, delta: {}, finish_reason: reason ?? (cut ? 'length' : 'stop') }] });
      if (promptTokens) this.event({ choices: [], usage: { prompt_tokens: promptTokens, completion_tokens: 1 } });
      this.response.end('data: [DONE]\n\n');
    }
  }

  refuse(status, message, headers = {}) {
    this.response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify({ type: 'error', error: { message } }));
  }
}

/** Starts a server and configures it. `script` is the whole reply, or a function of the reply and the request. */
export async function scriptedModel(t, world, script, settings = {}) {
  const model = { script, requests: [] };
  model.url = await listen(t, async (incoming, response) => {
    const body = JSON.parse(Buffer.concat(await incoming.toArray()));
    const request = { path: incoming.url, headers: incoming.headers, body, prompt: body.messages.at(-1).content, isClosed: false };
    response.on('close', () => (request.isClosed = true));
    model.requests.push(request);
    const reply = new Reply(response, incoming.url.endsWith('/messages'));
    if (typeof model.script === 'string') reply.say(model.script).end();
    else model.script(reply, request);
  });
  configure(world, { url: `${model.url}/v1`, name: 'scripted', ...settings });
  return model;
}
