// The page that the daemon serves.

import '@xterm/xterm/css/xterm.css';
import './docent.css';
import './page.css';
import { mountUsing } from './mount.ts';
import { pair } from './pair.ts';
import type { Handle } from './types/index.d.ts';

declare global {
  interface Window {
    docent?: Handle;
  }
}

/** The hash of this build, which every file's URL carries. */
const version = new URL(import.meta.url).search;

// xterm.js is a file of its own, so that the wasm is compiled while the browser still reads that.
const loadOwn = (): Promise<typeof import('./own.ts')> => import(`${location.origin}/own.js${version}`);

const element = document.querySelector('main') as HTMLElement;
const token = 'mustPair' in element.dataset ? await pair(element) : undefined;
const docent = await mountUsing(fetch(`/docent.wasm${version}`), loadOwn, {
  element,
  token,
  url: location.origin,
  session: new URLSearchParams(location.search).get('session') ?? undefined,
});
window.docent = docent;
docent.terminal.focus();

// The address names the session, so that a reload comes back to it.
docent.on('start', ({ sessionId, title }) => {
  history.replaceState(null, '', `/?session=${encodeURIComponent(sessionId)}`);
  document.title = `${title} · docent`;
});
docent.on('finish', () => {
  history.replaceState(null, '', '/');
  document.title = 'docent';
});
docent.on('stale', () => location.reload());

/** WebGL draws fastest on a real GPU, and many times slower than the DOM without one. */
async function useGpuIfReal(): Promise<void> {
  const context = document.createElement('canvas').getContext('webgl2', { failIfMajorPerformanceCaveat: true });
  const info = context?.getExtension('WEBGL_debug_renderer_info');
  const renderer = String(info ? context?.getParameter(info.UNMASKED_RENDERER_WEBGL) : '');
  context?.getExtension('WEBGL_lose_context')?.loseContext();
  if (!context || /swiftshader|llvmpipe|software|basic render/i.test(renderer)) return;
  const { WebglAddon } = (await import(`${location.origin}/webgl.js${version}`)) as typeof import('./webgl.ts');
  const addon = new WebglAddon();
  addon.onContextLoss(() => addon.dispose());
  docent.terminal.loadAddon(addon);
}

// Asking for a context takes a while, and the first screen comes first. If it fails, the DOM goes on drawing.
setTimeout(() => void useGpuIfReal().catch((error: unknown) => console.warn('docent: could not draw with WebGL:', error)), 500);
