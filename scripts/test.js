// npm test: the native tests, the viewer on a real xterm.js, and the whole product in a browser.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, build, ensureChromium, ensureCrate, ensurePackages, lockedVersion, run } from './tools.js';

ensureChromium();
ensurePackages('.');
ensurePackages('www');
build('debug');
ensureCrate('wasm-pack', 'wasm-pack', '0.14.0');
ensureCrate('wasm-bindgen-cli', 'wasm-bindgen', lockedVersion('wasm-bindgen'));

run('cargo', ['test', '--locked', '--workspace']);

// The test runner serves the crate's folder, and only `.js` files as modules.
const bundle = ['@xterm/xterm/lib/xterm.mjs', '--bundle', '--format=esm', '--log-level=warning', '--outfile=../web/build/xterm.js'];
run(join(ROOT, 'www/node_modules/.bin/esbuild'), bundle, { cwd: join(ROOT, 'www') });
run('wasm-pack', ['test', '--headless', '--chrome', '--mode', 'no-install', 'web', '--locked', '--test', 'terminal']);

const suites = readdirSync(join(ROOT, 'tests/e2e')).map((name) => join('tests/e2e', name));
run(process.execPath, ['--test', '--test-concurrency=2', '--test-reporter=spec', ...suites]);
