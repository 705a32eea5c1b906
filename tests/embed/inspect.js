// Runs in the page, as a plain script.

/** An open terminal that records what it would send to its program. */
window.openTerminal = (id) => {
  const terminal = Object.assign(new window.Terminal({ cols: 70, rows: 16, scrollback: 200 }), { sent: '' });
  terminal.open(document.getElementById(id));
  terminal.onData((data) => (terminal.sent += data));
  terminal.onBinary((data) => (terminal.sent += data));
  return terminal;
};

/** Numbers are bytes. */
window.write = (terminal, data) => new Promise((parsed) => terminal.write(Array.isArray(data) ? new Uint8Array(data) : data, parsed));

/** All that can be seen of a terminal's state. */
window.inspect = (terminal) => {
  const lines = (buffer) =>
    Array.from({ length: buffer.length }, (_, y) => {
      const line = buffer.getLine(y);
      const cells = Array.from({ length: terminal.cols }, (_, x) => line.getCell(x));
      const styles = cells.map((cell) => [cell.content, cell.fg, cell.bg, cell.getUnderlineStyle(), cell.hasExtendedAttrs() && cell.extended.urlId].join());
      return [line.translateToString(true), line.isWrapped, styles.join(' ')].join('|');
    });
  const { active, normal } = terminal.buffer;
  return {
    type: active.type,
    place: [active.cursorX, active.cursorY, active.baseY, active.viewportY],
    active: lines(active),
    normal: lines(normal),
    modes: terminal.modes,
    options: JSON.stringify({ ...terminal.options }),
    cursorHidden: terminal._core.coreService.isCursorHidden,
    widths: terminal._core.unicodeService.activeVersion,
    readOnly: terminal.textarea.readOnly,
    sent: terminal.sent,
  };
};

window.nextFrames = async () => {
  for (let count = 0; count < 3; count++) await new Promise(requestAnimationFrame);
};
