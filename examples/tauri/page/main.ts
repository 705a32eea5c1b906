import '@xterm/xterm/css/xterm.css';
import 'docent/docent.css';
import { Channel, invoke } from '@tauri-apps/api/core';
import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { mount } from 'docent';

const [terminal, fit] = [new Terminal({ fontFamily: 'ui-monospace, Consolas, monospace' }), new FitAddon()];
terminal.loadAddon(fit);
terminal.open(document.querySelector('main') as HTMLElement);
fit.fit();

const output = new Channel<ArrayBuffer>((bytes) => terminal.write(new Uint8Array(bytes)));
// Calls may overtake each other, and keys must not.
let sent = invoke('start_shell', { cols: terminal.cols, rows: terminal.rows, output });
terminal.onData((text) => (sent = sent.then(() => invoke('write_shell', { text }))));
terminal.onResize((size) => (sent = sent.then(() => invoke('resize_shell', size))));
addEventListener('resize', () => fit.fit());
terminal.focus();

// This is all that docent needs. The handle is put on `window` for the inspector and for tests.
const [url, token] = await invoke<[string, string]>('docent_connection');
Object.assign(window, { docent: await mount({ terminal, url, token }) });
