// Builds dist/, which is what the npm package holds. DOCENT_PROFILE names a cargo profile other than release.

import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '..');
const DIST = join(ROOT, 'dist');
const PLATFORM = `${process.platform}-${process.arch}`;

/**
 * npm has one hook for packing, for installing from git, and for fetching a checkout's own tools.
 * The last needs no build.
 * @returns {boolean}
 */
function isOnlyFetchingTools() {
  const { npm_lifecycle_event: hook, npm_command: command = '', npm_config_local_prefix: project, npm_config_global: global } = process.env;
  const isHere = project !== undefined && realpathSync(project) === realpathSync(ROOT);
  return hook === 'prepare' && isHere && global !== 'true' && !['pack', 'publish', 'link'].includes(command);
}

/** @returns {{ program: string, www: string }} The program, and the folder where its build bundled the page. */
function buildHost() {
  const args = ['build', '--locked', '--profile', process.env.DOCENT_PROFILE ?? 'release', '--message-format=json-render-diagnostics'];
  const output = execFileSync('cargo', args, { cwd: ROOT, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: 1 << 28 });
  const messages = output.trim().split('\n').map((line) => JSON.parse(line));
  const ours = messages.filter((message) => /#docent@/.test(message.package_id));
  return { program: ours.find((message) => message.executable).executable, www: join(ours.find((message) => message.out_dir).out_dir, 'www') };
}

/** @param {string} www */
function bundle(www) {
  /** @type {{ buildSync(options: object): unknown }} */
  const esbuild = createRequire(join(www, 'package.json'))('esbuild');
  const common = { absWorkingDir: www, bundle: true, minify: true, format: 'esm', target: 'es2022', logLevel: 'warning' };
  // wasm-bindgen's glue names a file to fetch when it is given no wasm, and bundlers would go looking for that file.
  const page = { ...common, entryPoints: ['index.ts'], loader: { '.wasm': 'binary' }, define: { 'import.meta.url': 'undefined' } };
  esbuild.buildSync({ ...page, splitting: true, outdir: DIST });
  esbuild.buildSync({ ...page, format: 'iife', globalName: 'Docent', outfile: join(DIST, 'docent.global.js') });
  esbuild.buildSync({ ...common, entryPoints: ['host.ts'], platform: 'node', minify: false, define: { BUILT_FOR: JSON.stringify(PLATFORM) }, outdir: DIST });
  // The app's xterm.js may be another version, so the styles of ours reach only the terminals that we make.
  const xterm = readFileSync(join(www, 'node_modules/@xterm/xterm/css/xterm.css'), 'utf8');
  const contents = `@import './docent.css';\n.docent-own { ${xterm} }`;
  esbuild.buildSync({ ...common, stdin: { contents, loader: 'css', resolveDir: www }, target: 'safari15', outfile: join(DIST, 'docent.css') });
}

if (!isOnlyFetchingTools()) {
  const { program, www } = buildHost();
  rmSync(DIST, { recursive: true, force: true });
  mkdirSync(join(DIST, 'bin'), { recursive: true });
  bundle(www);
  const copies = [
    [program, 'bin/docent'],
    // npm links the name in package.json, and Windows then runs that name with .exe added.
    ...(process.platform === 'win32' ? [[program, 'bin/docent.exe']] : []),
    [join(www, 'viewer/viewer_bg.wasm'), 'docent.wasm'],
    [join(www, 'node_modules/@xterm/xterm/LICENSE'), 'xterm.LICENSE'],
    [join(ROOT, 'www/types/index.d.ts'), 'index.d.ts'],
    [join(ROOT, 'www/types/host.d.ts'), 'host.d.ts'],
  ];
  for (const [from, to] of copies) copyFileSync(from, join(DIST, to));
  console.error(`Built dist/. Its docent command is for ${PLATFORM}.`);
}
