// npm start: builds docent, and opens a tour of its own source.

import { spawnSync } from 'node:child_process';
import { ROOT, build } from './tools.js';
import { tour } from './tour.js';

const docent = build('release');
const args = ['walk', '-', ...process.argv.slice(2)];
const { status } = spawnSync(docent, args, { cwd: ROOT, input: JSON.stringify(tour()), stdio: ['pipe', 'inherit', 'inherit'] });
// 3 means that the tab was closed or another walk took its place, which is a fine way to leave a tour.
process.exit(status === 3 ? 0 : (status ?? 1));
