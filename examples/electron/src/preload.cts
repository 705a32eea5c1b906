// CommonJS, since a sandboxed preload script cannot be a module.

import { contextBridge, ipcRenderer } from 'electron';

const bridge: Bridge = {
  docent: () => ipcRenderer.invoke('docent'),
  start(cols, rows, output) {
    ipcRenderer.on('output', (_, text: string) => output(text));
    ipcRenderer.send('start', cols, rows);
  },
  input: (text) => ipcRenderer.send('input', text),
  resize: (cols, rows) => ipcRenderer.send('resize', cols, rows),
};

contextBridge.exposeInMainWorld('bridge', bridge);
