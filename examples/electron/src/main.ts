// A terminal app with docent inside: a walk takes over the shell's terminal, and `q` gives it back.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { startHost } from 'docent/host';
import { BrowserWindow, app, ipcMain } from 'electron';
import { spawn } from 'node-pty';

function openWindow(): void {
  const preload = join(import.meta.dirname, 'preload.cjs');
  const window = new BrowserWindow({ backgroundColor: 'black', webPreferences: { preload, contextIsolation: true, sandbox: true } });
  const page = window.webContents;
  // The page has a shell and docent's token, so no other page may take its place.
  page.on('will-navigate', (event) => event.preventDefault());
  page.setWindowOpenHandler(() => ({ action: 'deny' }));

  ipcMain.handle('docent', () => startHost());
  ipcMain.once('start', (_, cols: number, rows: number) => {
    const program = process.env.SHELL ?? process.env.COMSPEC ?? 'sh';
    const shell = spawn(program, [], { name: 'xterm-256color', cwd: homedir(), cols, rows });
    shell.onData((text) => window.isDestroyed() || page.send('output', text));
    shell.onExit(() => app.quit());
    ipcMain.on('input', (_, text: string) => shell.write(text));
    ipcMain.on('resize', (_, cols: number, rows: number) => shell.resize(cols, rows));
    window.on('closed', () => shell.kill());
  });
  void window.loadFile('index.html');
}

void app.whenReady().then(openWindow);
