// The package's entry: makes a Terminal if it is not given one, loads the wasm, and hands over.

import { Terminal } from '@xterm/xterm';
import { FitAddon } from '@xterm/addon-fit';
import init, { Mounted, type InitInput } from '#viewer';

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

const FONT = 'ui-monospace, "JetBrains Mono", "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';
const FONT_SIZE = 14;

export async function mountWith(wasm: Promise<InitInput>, options: MountOptions): Promise<Handle> {
  const { element, token, session } = options;
  if (!options.terminal === !element) throw new TypeError('docent: give mount either a terminal or an element');
  const socketUrl = new URL('/ws', options.url).href.replace(/^http/, 'ws');
  const loading = init({ module_or_path: wasm });
  const own = element && makeTerminal(element);
  const terminal = own?.terminal ?? (options.terminal as Terminal);
  await loading;

  const events = new EventTarget();
  // After the viewer's own call has returned, so that a listener may dispose of it.
  const emit = ({ type, ...detail }: { type: string }): void =>
    queueMicrotask(() => events.dispatchEvent(new CustomEvent(type, { detail })));
  let viewer: Mounted | undefined = new Mounted(terminal, { socketUrl, token, session, owned: !!own }, emit);
  const handle: Handle = {
    terminal,
    get active(): boolean {
      return viewer?.active ?? false;
    },
    on(name, listener) {
      const hear = (event: Event): void => listener((event as CustomEvent<Events[typeof name]>).detail);
      events.addEventListener(name, hear);
      return () => events.removeEventListener(name, hear);
    },
    dispose(): void {
      if (!viewer) return;
      viewer.free();
      viewer = undefined;
      own?.dispose();
    },
  };
  if (own) handle.on('look', (look) => viewer && own.restyle(look));
  return handle;
}

interface OwnTerminal {
  terminal: Terminal;
  restyle(look: Events['look']): void;
  dispose(): void;
}

function makeTerminal(element: HTMLElement): OwnTerminal {
  // With no scrollback, no room is kept for a scroll bar.
  const terminal = new Terminal({ fontFamily: FONT, fontSize: FONT_SIZE, lineHeight: 1.15, scrollback: 0 });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  fit.fit();
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(element);
  return {
    terminal,
    restyle({ dark, background, font, fontSize = FONT_SIZE }): void {
      const fontFamily = font ? `${font.includes(',') ? font : JSON.stringify(font)}, ${FONT}` : FONT;
      terminal.options.theme = { background, selectionBackground: '#5b9bf055' };
      Object.assign(element.style, { background, colorScheme: dark ? 'dark' : 'light' });
      if (fontFamily === terminal.options.fontFamily && fontSize === terminal.options.fontSize) return;
      Object.assign(terminal.options, { fontFamily, fontSize });
      fit.fit();
    },
    dispose(): void {
      observer.disconnect();
      terminal.dispose();
    },
  };
}
