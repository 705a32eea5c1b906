// A WebSocket client for the Git review protocol, and for a window's wire.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import WebSocket from 'ws';

export class Socket {
  frames = [];
  #nextId = 0;

  /** Connects to the world's running daemon. */
  static async open(t, world, path, options) {
    const socket = new Socket();
    socket.raw = new WebSocket(`ws://127.0.0.1:${world.port}${path}`, options);
    socket.raw.on('message', (data) => socket.frames.push(...[JSON.parse(data)].flat()));
    await once(socket.raw, 'open');
    socket.raw.on('error', () => {});
    t.after(() => socket.raw.terminate());
    return socket;
  }

  static gitReview(t, world, project, options) {
    return Socket.open(t, world, `/ws/git-review?path=${encodeURIComponent(project)}`, options);
  }

  static async window(t, world, session) {
    const socket = await Socket.open(t, world, '/ws');
    socket.send({ Hello: { session, came_from: null, reconnecting: false } });
    await socket.take((frame) => frame.Show);
    return socket;
  }

  send(frame) {
    this.raw.send(JSON.stringify(frame));
  }

  /** Waits for a frame, and removes it from `frames`. */
  async take(isWanted) {
    const signal = AbortSignal.timeout(30_000);
    while (!this.frames.some(isWanted)) {
      await once(this.raw, 'message', { signal }).catch(() => assert.fail(`gave up waiting for ${isWanted} in ${JSON.stringify(this.frames)}`));
    }
    return this.frames.splice(this.frames.findIndex(isWanted), 1)[0];
  }

  /** The command's last frame, with all of its streamed `text`. */
  async ask(command, data, more) {
    const id = `request-${this.#nextId++}`;
    this.send({ id, command, data, ...more });
    const last = await this.take((frame) => frame.id === id && frame.data?.ended !== false);
    return { ...last, text: this.frames.filter((frame) => frame.id === id).map((frame) => frame.data.text).join('') };
  }

  /** Sends a window's `Ask`, and returns its id. */
  start(ask) {
    const id = this.#nextId++;
    this.send({ Ask: { id, ask } });
    return id;
  }

  /** Waits for the answer that ends a request. */
  async outcome(id) {
    const isLast = ({ Reviewed, Written, Places, Failed }) => Reviewed ?? Written ?? Places ?? Failed;
    const { Answer } = await this.take((frame) => frame.Answer?.request === id && isLast(frame.Answer.answer));
    return Answer.answer;
  }

  answer(ask) {
    return this.outcome(this.start(ask));
  }
}
