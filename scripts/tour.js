// A newcomer's walk through docent's source. Steps name their code by its text, so they hold through edits.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './tools.js';

/** @type {{ file: string, from: string, mark: string, title: string, note: string }[]} */
const STEPS = [
  {
    file: 'host/src/api/walk.rs',
    from: 'fn handle(mut self, api: &Api',
    mark: 'self.start(api',
    title: 'This is a walk',
    note: 'An agent posts steps like this one, and here is where they arrive.\nPress n for the next step, c to comment, ? for all keys and q to finish. Your comments are then printed where you ran npm start.',
  },
  {
    file: 'host/src/api/table.rs',
    from: 'requests! {',
    mark: '"navigate" =>',
    title: 'One table of requests',
    note: 'A row makes a request into a command, a call over HTTP and an action of an MCP tool. The host only translates: the work is done in the crates below it.',
  },
  {
    file: 'crates/protocol/src/message.rs',
    from: 'pub enum ToHost {',
    mark: 'Want(ViewportRequest)',
    title: 'One wire, defined once',
    note: 'The host and the viewer both use these types. A window says what is on its screen or one key away, and only that is diffed, coloured and sent.',
  },
  {
    file: 'crates/git/src/compare.rs',
    from: 'pub fn list(&self)',
    mark: '"--raw"',
    title: 'List first, diff later',
    note: "Listing takes milliseconds at any size. Only git's plumbing is used, so the repository is never written to.",
  },
  {
    file: 'crates/syntax/src/lib.rs',
    from: 'fn next_task(&self)',
    mark: 'let is_far',
    title: 'Text first, then colour',
    note: 'syntect runs in a process of its own, a block at a time. Deep in a big file, provisional colours show until the exact ones arrive.',
  },
  {
    file: 'crates/viewer/src/layout/code_rows.rs',
    from: 'pub fn push_onto(',
    mark: 'if self.is_split',
    title: 'The viewer arranges',
    note: 'This runs in your browser, as wasm. It has no DOM types, so it is tested natively: keys in, a grid of cells out.',
  },
  {
    file: 'crates/viewer/src/window/outbox.rs',
    from: 'pub fn add(',
    mark: 'UNSENT.put(',
    title: 'Nothing typed is lost',
    note: "A comment stays in the browser's storage until the host has it on disk. Try it: press v, then j, then c.",
  },
  {
    file: 'crates/diff/src/anchor.rs',
    from: 'pub fn follow(',
    mark: 'outdated: false',
    title: 'Comments follow their code',
    note: 'When the text is gone, the comment says so. docs/architecture.md has the rest of the map. Press q to finish.',
  },
];

/** @returns {{ file: string, start: number, end: number, highlight: number[], title: string, note: string }[]} */
export function tour() {
  return STEPS.map(({ file, from, mark, title, note }) => {
    const lines = readFileSync(join(ROOT, file), 'utf8').split(/\r?\n/);
    const first = lines.findIndex((line) => line.includes(from));
    const closing = `${/^ */.exec(lines[first] ?? '')}}`;
    const last = lines.indexOf(closing, first);
    const marked = lines.findIndex((line, index) => index >= first && index <= last && line.includes(mark));
    if (first < 0 || marked < 0) throw new Error(`the tour's step "${title}" no longer finds its code in ${file}`);
    return { file, start: first + 1, end: last + 1, highlight: [marked + 1], title, note };
  });
}
