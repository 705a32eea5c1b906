// Sets up what the other scripts need, and only what is missing.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '..');
export const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target');
const WASM = 'wasm32-unknown-unknown';

/**
 * Runs a command in the checkout, and ends this script if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: 'inherit', ...options });
  if (error) fail(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(`docent: ${message}`);
  process.exit(1);
}

/**
 * What a command prints, or nothing if it cannot run.
 * @param {string} command
 * @param {string[]} args
 * @returns {string}
 */
export function output(command, args) {
  return spawnSync(command, args, { cwd: ROOT, encoding: 'utf8' }).stdout?.trim() ?? '';
}

export function ensureWasmTarget() {
  if (!output('cargo', ['--version'])) fail('Rust is missing. Install it with rustup.');
  if (!existsSync(output('rustc', ['--print', 'target-libdir', '--target', WASM]))) run('rustup', ['target', 'add', WASM]);
}

/** @param {string} folder */
export function ensurePackages(folder) {
  const cwd = join(ROOT, folder);
  const installed = statSync(join(cwd, 'node_modules/.package-lock.json'), { throwIfNoEntry: false });
  if (installed && installed.mtimeMs >= statSync(join(cwd, 'package-lock.json')).mtimeMs) return;
  run('npm', ['ci', '--ignore-scripts'], { cwd, shell: process.platform === 'win32' });
}

/**
 * Installs into the checkout, so that another version of the user's is left alone.
 * @param {string} crate
 * @param {string} program
 * @param {string} version
 */
export function ensureCrate(crate, program, version) {
  const root = join(TARGET, 'tools');
  process.env.PATH = `${join(root, 'bin')}${delimiter}${process.env.PATH}`;
  if (output(program, ['--version']).endsWith(` ${version}`)) return;
  run('cargo', ['install', '--debug', '--locked', '--root', root, '--version', version, crate]);
}

/**
 * @param {string} crate
 * @returns {string}
 */
export function lockedVersion(crate) {
  const found = new RegExp(`name = "${crate}"\\s+version = "(.+)"`).exec(readFileSync(join(ROOT, 'Cargo.lock'), 'utf8'));
  return found?.[1] ?? fail(`Cargo.lock has no ${crate}`);
}

/**
 * Builds the program, and returns its path.
 * @param {'debug' | 'release'} profile
 * @returns {string}
 */
export function build(profile) {
  ensureWasmTarget();
  run('cargo', ['build', '--locked', ...(profile === 'release' ? ['--release'] : [])]);
  return join(TARGET, profile, 'docent');
}

export function ensureChromium() {
  const has = (/** @type {string[]} */ ...names) => names.some((name) => output(name, ['--version']));
  const isReady = () => has('chromedriver') && has(process.env.CHROMIUM ?? 'chromium', 'chromium-browser', 'google-chrome');
  const install = 'apt-get update && apt-get install -y chromium chromium-driver fonts-noto-cjk fonts-noto-color-emoji';
  if (!isReady() && process.getuid?.() === 0 && has('apt-get')) spawnSync('sh', ['-c', install], { stdio: 'inherit' });
  if (isReady()) return;
  fail(`the tests need Chromium and chromedriver.
  Debian:  sudo sh -c '${install}'
  macOS:   brew install --cask chromium chromedriver
If the browser is not on PATH, set CHROMIUM to its path.`);
}
