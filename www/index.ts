// The package's entry for pages.

import { mountUsing } from './mount.ts';
import type { Handle, MountOptions, Wasm } from './types/index.d.ts';

export function mountWith(wasm: Wasm, options: MountOptions): Promise<Handle> {
  // An app that brings its own terminal never loads ours.
  return mountUsing(wasm, () => import('./own.ts'), options);
}

export async function mount(options: MountOptions): Promise<Handle> {
  // As a module, the wasm loads wherever this file did. Fetching it fails on file://, needs a place in
  // the page's CSP, and needs each bundler to be told of it.
  const wasm = await import('./viewer/viewer_bg.wasm');
  return mountWith(Promise.resolve(wasm.default), options);
}
