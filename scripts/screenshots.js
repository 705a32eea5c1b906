// npm run screenshots: makes the README's pictures, by using the real product.

import { build, ensureChromium, ensurePackages, run } from './tools.js';

ensureChromium();
ensurePackages('.');
build('debug');
run(process.execPath, ['tests/pictures.js']);
