// npm run bench [-- REPOSITORY...]: times docent beside its peers. docs/performance.md has the method.

import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { TARGET, build, ensureChromium, ensurePackages } from '../../scripts/tools.js';

ensureChromium();
ensurePackages('.');
ensurePackages('www');
const binary = process.env.DOCENT_BIN ?? build('release');
// Only now, since they import what has just been installed.
const { Bench } = await import('./bench.js');
// The last one leaves the repository on a branch.
const PARTS = ['terminal', 'opening', 'keys', 'walk', 'agent', 'rounds', 'assist', 'cold', 'rebase'];

/** A folder, or the name of a repository of the corpus. */
function repository(name) {
  const [given, corpus] = [resolve(process.env.INIT_CWD ?? '.', name), join(TARGET, 'corpus')];
  if (existsSync(given)) return given;
  execFileSync('python3', [join(import.meta.dirname, 'make_corpus.py'), corpus, name], { stdio: ['ignore', 2, 2] });
  return join(corpus, name);
}

/** A part that fails leaves gaps in the table, and fails the run at its end. */
async function measure(source) {
  const [bench, figures] = [await Bench.create(binary, source), {}];
  for (const part of PARTS.filter((name) => name.match(process.env.BENCH_ONLY ?? ''))) {
    console.error(`${basename(source)}: ${part}`);
    try {
      await (await import(`./parts/${part}.js`)).default(bench, (figures[part] = {}));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
    await bench.reset();
  }
  await bench.close();
  return figures;
}

const sources = (process.argv.length > 2 ? process.argv.slice(2) : ['small', 'medium', 'large', 'huge-files']).map(repository);
const columns = [];
for (const source of sources) columns.push(await measure(source));

const format = (figure) => (Number.isFinite(figure) ? figure.toFixed(figure < 10 ? 1 : 0) : '-');
const cell = (figure) => [figure].flat().map(format).join(' / ');
for (const part of Object.keys(columns[0])) {
  console.log(`| ${part} | ${sources.map((source) => basename(source)).join(' | ')} |\n|---|${'--:|'.repeat(sources.length)}`);
  for (const name of new Set(columns.flatMap((figures) => Object.keys(figures[part])))) {
    console.log(`| ${name} | ${columns.map((figures) => cell(figures[part][name])).join(' | ')} |`);
  }
  console.log();
}
