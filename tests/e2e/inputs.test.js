import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { World, numbered } from '../support/world.js';

async function review(world, args, options) {
  return world.session('review', (await world.open(args, options)).sessionId, '--include-patch');
}

const paths = async (...what) => (await review(...what)).files.map(({ path }) => path).join(' ');

test('a command that cannot open says why, with a hint on its own line, and bad usage exits 2', async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'a\n' });
  assert.match(await world.fails(['diff', 'mian']), /no revision named "mian"\nhint: /);
  assert.match(await world.fails([], { env: { PATH: '/nowhere' } }), /git was not found/);
  await world.fails(['diff', '--output=x'], {}, 2);
});

test('two files, a difftool and a pager', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 9), 'b.txt': 'b\n' }).replace('a.txt', 'a 5', 'five');
  world.write({ 'one.txt': 'x\ny\n', 'two.txt': 'x\nz\n' });
  const pair = await review(world, ['diff', 'one.txt', 'two.txt'], { cwd: world.folder });
  assert.deepEqual([pair.inputKind, pair.repoRoot, pair.files[0].patch], ['diff', undefined, '--- a/two.txt\n+++ b/two.txt\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n']);
  assert.match(await world.fails(['diff', 'one.txt', 'three.txt'], { cwd: world.folder }), /three\.txt: no such file/);

  repo.git('config', 'difftool.docent.cmd', `${world.binary} difftool --no-wait --no-open "$LOCAL" "$REMOTE" "$MERGED"`);
  for (const mode of ['--no-prompt', '--dir-diff']) {
    repo.git('difftool', '--tool=docent', mode);
    const { sessionId, files } = (await world.session('list')).find(({ inputKind }) => inputKind === 'difftool');
    assert.deepEqual(files.map(({ path, additions }) => [path, additions]), [['a.txt', 1]]);
    await world.session('close', sessionId);
  }

  const paged = await review(world, ['pager'], { input: repo.git('diff', '--color=always') });
  assert.deepEqual([paged.inputKind, paged.files[0].patch], ['patch', repo.git('diff')]);
  for (const input of [repo.git('log', '--stat', '--color=always'), repo.git('diff', '--word-diff'), numbered('long', 100_000), '']) {
    assert.deepEqual(await world.run(['pager'], { input }), { code: 0, stdout: input, stderr: '' });
  }
});

test('a patch is read as it was saved, and is kept', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'a.txt': numbered('a', 40) }).replace('a.txt', 'a 30', 'café').commit('Say café');
  const mail = repo.git('format-patch', '--stdout', '-1');
  const windows = `\ufeff${mail.replaceAll('\n', '\r\n')}`;
  for (const input of [mail, windows, Buffer.from(windows, 'utf16le')]) {
    assert.equal((await review(world, ['patch'], { input })).files[0].patch, repo.git('show', '--format='));
  }
  assert.match(await world.fails(['patch'], { input: mail.replaceAll('\n', '\r') }), /bare CR/);
  assert.equal(await paths(world, ['patch'], { input: mail.replaceAll('\n', '  \n') }), 'a.txt');
  assert.match(await world.fails(['patch'], { input: 'hello\n' }), /no unified, context or normal diff/);
  assert.match(await world.fails(['patch'], { input: mail.replace('+café;\n', '+café;\n+more\n') }), /line \d+: the hunk/);

  const { url } = await world.open(['patch', world.write({ 'fix.patch': mail }).file('fix.patch')]);
  rmSync(join(world.folder, 'fix.patch'));
  await world.killDaemon();
  await world.open(['show']);
  const window = await world.window(url);
  await window.sees('Subject:', /30 +\+ café/, '26 lines');
  await window.enter('c', 'On a patch');
  await until(async () => /a\.txt:30[^]*On a patch/.test((await world.run(['comments'])).stdout));
});

test('the configuration sets the look and the keys', async (t) => {
  const world = await World.create(t);
  world.repo({ 'a.txt': 'old\n' }).write({ 'a.txt': Buffer.from('\tcrêpe\n', 'latin1') });
  const config = 'theme = "light"\nfont = "DejaVu Sans Mono"\nfont_size = 18\nlayout = "split"\ntab_width = 8\nencoding = "latin1"\n[keys]\ncomment = "a"\n';
  world.write({ 'home/config.toml': `\ufeff${config.replaceAll('\n', '\r\n')}` });
  const window = await world.review();
  await window.sees(/- old .*\+ {9}crêpe/, 'a comment');
  assert.ok((await window.cell('a.txt')).paper > 0xd00000);
  assert.match(await window.page.evaluate(() => `${window.docent.terminal.options.fontSize} ${window.docent.terminal.options.fontFamily}`), /^18 "DejaVu/);
  await window.press('c');
  await window.enter('a', 'By my own key');
  await window.sees('By my own key');
  world.write({ 'home/config.toml': 'theme = "pink"\n' });
  assert.match(await world.fails(['--no-wait']), /config\.toml: .*line 1[^]*pink/);
});

test('help teaches, and completions name the commands', async (t) => {
  const world = await World.create(t);
  assert.match((await world.run(['--help'])).stdout, /Commands:[^]*Examples:[^]*DOCENT_PORT/);
  for (const shell of ['bash', 'zsh', 'fish']) assert.match((await world.run(['completions', shell])).stdout, /difftool/);
});
