// A terminal of docent's own, for a caller that gives only an element.

import { Terminal } from '@xterm/xterm';
import { FitAddon } from '@xterm/addon-fit';
import type { Events } from './types/index.d.ts';

const FONT = 'ui-monospace, "JetBrains Mono", "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';
const FONT_SIZE = 14;

export interface OwnTerminal {
  terminal: Terminal;
  restyle(look: Events['look']): void;
  dispose(): void;
}

export function makeTerminal(element: HTMLElement): OwnTerminal {
  // With no scrollback, no room is kept for a scroll bar.
  const terminal = new Terminal({ fontFamily: FONT, fontSize: FONT_SIZE, lineHeight: 1.15, scrollback: 0 });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  element.classList.add('docent-own');
  terminal.open(element);
  fit.fit();
  const { background, colorScheme } = element.style;
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(element);
  // Cells change their size with the renderer, and from one display to another.
  let frame = 0;
  const cells = new ResizeObserver(() => (frame = requestAnimationFrame(() => fit.fit())));
  cells.observe(element.querySelector('.xterm-screen') as Element);
  return {
    terminal,
    restyle({ dark, background, font, fontSize = FONT_SIZE }): void {
      const fontFamily = font ? `${font.includes(',') ? font : JSON.stringify(font)}, ${FONT}` : FONT;
      terminal.options.theme = { background, selectionBackground: '#5b9bf055' };
      Object.assign(element.style, { background, colorScheme: dark ? 'dark' : 'light' });
      if (fontFamily === terminal.options.fontFamily && fontSize === terminal.options.fontSize) return;
      Object.assign(terminal.options, { fontFamily, fontSize });
      fit.fit();
    },
    dispose(): void {
      observer.disconnect();
      cells.disconnect();
      cancelAnimationFrame(frame);
      terminal.dispose();
      element.classList.remove('docent-own');
      Object.assign(element.style, { background, colorScheme });
    },
  };
}
