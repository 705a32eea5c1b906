// npm run bench [-- REPOSITORY...]: times docent beside its peers. docs/performance.md has the method.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { TARGET, build, ensureChromium, ensurePackages } from '../../scripts/tools.js';
import { Probe, cpuTime, family, median, medianOf, megabytes, timed } from './probe.js';

ensureChromium();
ensurePackages('.');
const { onPath } = await import('../support/browser.js');
const { Repo, World } = await import('../support/world.js');
const { indexBench } = await import('./index.js');
const binary = process.env.DOCENT_BIN ?? build('release');

const ROUNDS = 5;
/** Rows that have a line number and then text: of any line, and of a changed one. */
const CODE = /^[▌ ] *\d+ [▶• ] +(?=\S)/;
const CHANGED = /^.*?\d +[•│]?[+-][ »] *(?=\S)/;

function corpus() {
  const folder = join(TARGET, 'corpus');
  execFileSync('python3', [join(import.meta.dirname, 'make_corpus.py'), folder], { stdio: ['ignore', 2, 2] });
  return ['small', 'medium', 'large', 'huge-files'].map((name) => join(folder, name));
}

/** The walk beside the repository, else the top of its first changed files. */
function stepsFor(source, repo) {
  if (existsSync(`${source}.walk.json`)) return JSON.parse(readFileSync(`${source}.walk.json`, 'utf8')).steps.map((step) => ({ ...step, file: repo.file(step.title) }));
  const changed = repo.git('diff', 'HEAD', '--numstat', '--diff-filter=M', '-z').split('\0').filter((row) => /^\d/.test(row));
  return changed.slice(0, 12).map((row) => ({ file: repo.file(row.split('\t')[2]), start: 1, end: 30 }));
}

async function walks({ world, probe, steps, figures }) {
  const bat = onPath('bat', 'batcat');
  const original = ({ file, start, end }) => [
    world.run(['--color=always', '--style=numbers', '--paging=never', `--line-range=${start}:${end}`, file], { program: bat }),
    world.run(['diff', 'HEAD', '--color=always', '--', file], { program: 'git' }),
  ];
  if (bat) figures['walk: bat and git, all steps'] = await medianOf(3, () => timed(() => Promise.all(steps.flatMap(original))));
  const starts = [];
  for (let round = 0; round < ROUNDS; round++) {
    await restart(world);
    starts.push(await probe.until(CODE, () => world.walk({ action: 'start', steps }), true));
    if (round === 0) figures['walk: `n` to parsed frame'] = median((await probe.keys(steps.slice(1).map(() => 'n'))).parsed);
    await world.walk({ action: 'stop' });
  }
  figures['walk: `start` to step 1'] = median(starts.map(({ text }) => text));
  figures['walk: `start` to its colours'] = median(starts.map(({ colours }) => colours));
}

async function changes({ world, probe, repo, figures }) {
  const peer = () => JSON.parse(execFileSync('python3', [join(import.meta.dirname, 'tuicr.py')], { cwd: repo.path, env: world.env }));
  const tuicr = onPath('tuicr') && [peer(), peer(), peer()];
  const ofPeer = (name) => tuicr && median(tuicr.map((run) => run[name]));
  figures['`git diff HEAD`'] = await medianOf(ROUNDS, () => timed(() => command(world, ['diff', 'HEAD'], 'git')));
  figures['first screen: tuicr'] = ofPeer('first');
  const opens = [];
  for (let round = 0; round < ROUNDS; round++) {
    await restart(world);
    opens.push(await probe.until(CHANGED, () => command(world, ['--no-wait'])));
    if (round < ROUNDS - 1) await world.session('close');
  }
  figures['first screen: docent'] = median(opens.map(({ text }) => text));
  const { parsed, painted } = await probe.keys(Array(20).fill(']'));
  figures['next hunk: tuicr'] = ofPeer('key');
  Object.assign(figures, { 'next hunk: to parsed frame': median(parsed), 'next hunk: the same, worst': Math.max(...parsed), 'next hunk: to painted frame': median(painted) });
  figures['memory after 20 hunks, MB: tuicr'] = ofPeer('memory');
  figures['memory after 20 hunks, MB: host'] = megabytes(family(world.daemonPid));
  figures['search, Enter to the count'] = (await probe.until(/\/return: \d+ line/, () => probe.page.keyboard.type('/return\n'))).text;
  await probe.page.keyboard.press('Escape');
}

/** From the command, with no daemon running, to changed lines in a new tab of a running browser. */
async function cold({ world, probe, figures }) {
  await probe.page.goto('about:blank');
  const tab = async (before, pattern) => {
    const page = await world.context.newPage();
    await page.setViewportSize(probe.page.viewportSize());
    const time = await Probe.load(page, world.url, pattern, before, probe.skew);
    await page.close();
    return time;
  };
  figures['no daemon, new tab: to the first screen'] = await medianOf(ROUNDS, async () => {
    for (const { sessionId } of await world.session('list')) await world.session('close', sessionId);
    await pause(100);
    await world.run(['daemon', 'stop']);
    return tab(() => command(world, ['--no-wait']), CHANGED);
  });
  await world.session('close');
  figures['daemon running, new tab: to the idle page'] = await medianOf(ROUNDS, () => tab(() => {}, /Waiting for/));
}

async function index({ world, repo, figures }) {
  // Its queries are the names of classes.
  if ((await world.run(['grep', '-qIE', '^class [A-Za-z]{6,}'], { program: 'git' })).code === 0) Object.assign(figures, await indexBench(world, repo.path));
}

async function agents({ world, probe, repo, figures }) {
  const session = (...args) => timed(() => command(world, ['session', ...args, '--json']));
  const { path, hunks } = (await world.session('review')).files.find((file) => file.additions > 0 && file.deletions > 0);
  const line = hunks[0].newRange[0];
  figures['`session context`'] = await medianOf(21, () => session('context'));
  figures['`session navigate`'] = await medianOf(21, () => session('navigate', '--file', path, '--hunk', 1));
  figures['`session comment add`'] = await medianOf(9, () => session('comment', 'add', '--file', path, '--new-line', line, '--summary', 'Hm'));
  await world.session('comment', 'clear', '--yes');
  figures['`session review`, again'] = await medianOf(9, () => session('review'));
  figures['a saved file to the screen'] = await medianOf(ROUNDS, async (round) => {
    await world.session('navigate', '--file', path, '--new-line', repo.read(path).trimEnd().split('\n').length);
    return (await probe.until(new RegExp(`saved${round}`), () => appendFileSync(repo.file(path), `\nsaved${round}\n`))).text;
  });
  await probe.page.keyboard.press('Home');
  await pause(3000);
  const before = cpuTime(family(world.daemonPid));
  await pause(3000);
  figures['CPU time in 3 idle seconds'] = cpuTime(family(world.daemonPid)) - before;
  figures['finishing, `q` to `session wait`'] = await timed(() => probe.page.keyboard.press('q').then(() => world.session('wait')));
  figures['`session review`, straight after opening'] = await medianOf(3, async () => {
    await world.session('close');
    await command(world, ['--no-wait']);
    return session('review');
  });
}

/** Runs it from a shell that is already there, as a person or an agent would. Starting it from Node costs milliseconds more. */
async function command(world, args, program = binary) {
  world.shell ??= spawn('sh', { cwd: world.cwd, env: world.env });
  const words = [program, ...args].map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(' ');
  world.shell.stdin.write(`said=$(${words} 2>&1 >/dev/null </dev/null); echo "$? $said"\n`);
  const [answer] = await once(world.shell.stdout, 'data');
  if (!String(answer).startsWith('0 ')) throw new Error(`${words} exited with ${answer}`);
}

/** So that nothing is cached but what the system caches for the peers too. */
async function restart(world) {
  await world.run(['daemon', 'restart', '--yes']);
  while ((await world.json(['daemon', 'status'])).daemon.windows === 0) await pause(50);
  await pause(400);
}

async function measure(source) {
  const world = await World.create(undefined, { binary });
  try {
    // A copy, since some measures edit it.
    const repo = new Repo((world.cwd = join(world.folder, basename(source))), world.env);
    execFileSync('cp', ['-a', source, repo.path]);
    await pause(1100);
    repo.git('status');
    await world.run(['daemon', 'restart']);
    const context = { world, repo, probe: await Probe.on(await world.window()), steps: stepsFor(source, repo), figures: {} };
    for (const part of [walks, changes, agents, index, cold].filter(({ name }) => name.match(process.env.BENCH_ONLY ?? ''))) await part(context);
    return context.figures;
  } finally {
    world.shell?.stdin.end();
    await world.close();
  }
}

const sources = process.argv.length > 2 ? process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? '.', path)) : corpus();
const columns = [];
for (const source of sources) {
  console.error(`Measuring ${source}`);
  columns.push(await measure(source));
}
const format = (figure) => (Number.isFinite(figure) ? figure.toFixed(figure < 10 ? 1 : 0) : 'not run');
console.log(`| ms, median | ${sources.map((source) => basename(source)).join(' | ')} |\n|---|${'--:|'.repeat(sources.length)}`);
for (const name of new Set(columns.flatMap(Object.keys))) console.log(`| ${name} | ${columns.map((figures) => format(figures[name])).join(' | ')} |`);
