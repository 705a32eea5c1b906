// A file of its own, loaded only where there is a GPU.

export { WebglAddon } from '@xterm/addon-webgl';
