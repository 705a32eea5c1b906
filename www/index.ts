// The package's entry for pages.

import { mountWith } from './mount.ts';
import type { Handle, MountOptions } from './types/index.d.ts';

export { mountWith };

export async function mount(options: MountOptions): Promise<Handle> {
  // As a module, the wasm loads wherever this file did. Fetching it fails on file://, needs a place in
  // the page's CSP, and needs each bundler to be told of it.
  const wasm = await import('./viewer/viewer_bg.wasm');
  return mountWith(Promise.resolve(wasm.default), options);
}
