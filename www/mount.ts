// Makes a Terminal if it is not given one, loads the wasm, and hands over.

import init, { Mounted, dial } from '#viewer';
import type { Events, Handle, MountOptions, Wasm } from './types/index.d.ts';

let loading: Promise<unknown> | undefined;

export async function mountUsing(wasm: Wasm, loadOwn: () => Promise<typeof import('./own.ts')>, options: MountOptions): Promise<Handle> {
  const { element, token, session } = options;
  if (!options.terminal === !element) throw new TypeError('docent: give mount either a terminal or an element');
  const socketUrl = new URL('/ws', options.url).href.replace(/^http/, 'ws');
  const [maker] = await Promise.all([element && loadOwn(), load(wasm)]);
  // The browser connects while the terminal is being made.
  const socket = element && dial(socketUrl, token);
  const own = element && maker?.makeTerminal(element);
  const terminal = own?.terminal ?? (options.terminal as Handle['terminal']);

  const events = new EventTarget();
  // After the viewer's own call has returned, so that a listener may dispose of it.
  const emit = ({ type, ...detail }: { type: string }): void =>
    queueMicrotask(() => events.dispatchEvent(new CustomEvent(type, { detail })));
  let viewer: Mounted | undefined = new Mounted(terminal, { socketUrl, token, session, owned: !!own }, emit, socket);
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

/** Once for all viewers: a second instance would take the place of the first, under those that use it. */
function load(wasm: Wasm): Promise<unknown> {
  return (loading ??= init({ module_or_path: wasm }).catch((error: unknown) => {
    loading = undefined;
    throw error;
  }));
}
