// The package's entry for Node, and so for Electron's main process.

import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Connection, HostOptions } from './types/host.d.ts';

/** What the package's program was built for. The bundler fills it in. */
declare const BUILT_FOR: string;

export async function startHost({ binary = ownBinary(), home, port }: HostOptions = {}): Promise<Connection> {
  const env = { ...process.env, DOCENT_HOME: home ?? process.env.DOCENT_HOME, DOCENT_PORT: port?.toString() ?? process.env.DOCENT_PORT };
  const { stdout } = await promisify(execFile)(binary, ['--json', 'daemon', 'start'], { env, windowsHide: true });
  const { url, tokenFile } = JSON.parse(stdout) as { url: string; tokenFile: string };
  return { url, token: (await readFile(tokenFile, 'utf8')).trim() };
}

function ownBinary(): string {
  const here = `${process.platform}-${process.arch}`;
  if (here !== BUILT_FOR) throw new Error(`docent: this package was packed for ${BUILT_FOR}, not ${here}. Pack it here, or name a binary.`);
  return fileURLToPath(new URL('bin/docent', import.meta.url));
}
