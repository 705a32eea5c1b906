// The types of the package's entry for pages.

import type { Terminal } from '@xterm/xterm';

/** Makes a terminal a window of the daemon's, so that it shows the next review that is opened. */
export function mount(options: MountOptions): Promise<Handle>;

/** The same, with `docent/docent.wasm` loaded by you. Only the first call's `wasm` is used. */
export function mountWith(wasm: Wasm, options: MountOptions): Promise<Handle>;

export type Wasm = Promise<Response | BufferSource>;

export interface MountOptions {
  /** An open terminal of yours. docent borrows it for each review, then gives it back as it was. */
  terminal?: Terminal;
  /** Or an element, which docent fills with a terminal of its own. */
  element?: HTMLElement;
  /** The daemon, such as `http://127.0.0.1:19851`. */
  url: string;
  /** The daemon's token. Only a page that the daemon itself served can do without. */
  token?: string;
  /** The session to show first. */
  session?: string;
}

export interface Events {
  /** A review has taken the terminal. */
  start: { sessionId: string; title: string };
  /** A comment is safely stored. */
  comment: { sessionId: string; id: string; text: string };
  /** The review has left the terminal. `finished` is false if the person did not end it. */
  finish: { sessionId: string; finished: boolean };
  /** The theme or the font has been chosen, or has changed. */
  look: { dark: boolean; background: string; font?: string; fontSize?: number };
  /** The daemon has come back as another build. */
  stale: object;
}

export interface Handle {
  readonly terminal: Terminal;
  /** Whether a review is showing. */
  readonly active: boolean;
  /** Returns a function that stops the listening. */
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void;
  /** Gives the terminal back, and leaves no listener or socket. */
  dispose(): void;
}
