// There is no bundler, so docent is imported by its path, and xterm.js comes from script tags.

import { mount } from '../node_modules/docent/dist/index.js';

declare const bridge: Bridge;
declare const Terminal: typeof import('@xterm/xterm').Terminal;
declare const FitAddon: typeof import('@xterm/addon-fit');

const [terminal, fit] = [new Terminal(), new FitAddon.FitAddon()];
terminal.loadAddon(fit);
terminal.open(document.querySelector('main') as HTMLElement);
fit.fit();

bridge.start(terminal.cols, terminal.rows, (text) => terminal.write(text));
terminal.onData((text) => bridge.input(text));
terminal.onResize(({ cols, rows }) => bridge.resize(cols, rows));
addEventListener('resize', () => fit.fit());
terminal.focus();

// This is all that docent needs. The handle is put on `window` for the inspector and for tests.
Object.assign(window, { docent: await mount({ terminal, ...(await bridge.docent()) }) });
