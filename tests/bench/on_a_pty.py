"""Time a command on a 200x50 pty, in the current repository, and print the figures as JSON.

Its first screen counts from the output that first holds a changed line.
"""

import fcntl
import json
import os
import pty
import re
import select
import signal
import statistics
import struct
import subprocess
import sys
import termios
import time

CODES_AND_SPACES = re.compile(rb"\x1b\[[0-9;?<>=]*[ -/]*[@-~]|\s")
QUIET_SECONDS = 0.15
# A real terminal answers these, and tuicr waits for it.
ANSWERS = {b"\x1b[c": b"\x1b[?62c", b"\x1b[6n": b"\x1b[1;1R", b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\"}


def changed_lines():
    """The starts of the first few changed lines of each file, without spaces."""
    patch = subprocess.run(["git", "diff", "HEAD", "-U0"], capture_output=True, check=True).stdout
    files = [re.findall(rb"^[+-](?![+-]{2} )(.{8,})", part[:4000], re.MULTILINE) for part in patch.split(b"\ndiff --git ")]
    starts = {CODES_AND_SPACES.sub(b"", line)[:16] for lines in files for line in lines[:20]}
    return {start for start in starts if len(start) >= 8}


def listen(terminal, is_done):
    """Timed pieces of output, until `is_done` and then a pause."""
    pieces, deadline = [], time.perf_counter() + 60
    while time.perf_counter() < deadline:
        if select.select([terminal], [], [], QUIET_SECONDS)[0]:
            piece = os.read(terminal, 1 << 20)
            pieces.append((time.perf_counter(), piece))
            os.write(terminal, b"".join(answer for question, answer in ANSWERS.items() if question in piece))
        elif is_done(pieces):
            break
    return pieces


def first_with_change(pieces, starts):
    seen = b""
    for at, piece in pieces:
        seen += piece
        text = CODES_AND_SPACES.sub(b"", seen)
        if any(start in text for start in starts):
            return at
    return None


def main():
    starts = changed_lines()
    started = time.perf_counter()
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"})
    try:
        first = first_with_change(listen(terminal, lambda pieces: first_with_change(pieces, starts)), starts)
        keys = []
        for _ in range(20):
            pressed = time.perf_counter()
            os.write(terminal, b"]")
            keys += [at - pressed for at, _ in listen(terminal, lambda _: True)[:1]]
        with open(f"/proc/{pid}/smaps_rollup") as memory:
            kilobytes = int(re.search(r"Pss:\s+(\d+)", memory.read())[1])
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    print(json.dumps({"first": (first - started) * 1000, "key": statistics.median(keys) * 1000, "memory": kilobytes / 1024}))


if __name__ == "__main__":
    main()
