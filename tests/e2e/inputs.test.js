import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { ROOT, World, numbered } from '../support/world.js';

async function review(world, args, options) {
  return world.session('review', (await world.open(args, options)).sessionId, '--include-patch');
}

const paths = async (...what) => (await review(...what)).files.map(({ path }) => path).join(' ');

test('awkward repositories', async (t) => {
  const world = await World.create(t);
  const top = join(world.folder, 'cases');
  execFileSync('python3', [join(ROOT, 'tests/fixtures/awkward_repos.py'), top]);
  const cases = JSON.parse(readFileSync(join(top, 'cases.json'), 'utf8'));
  assert.equal(cases.length, 32);
  await world.serve();
  const window = await world.window();
  for (const { name, cwd, args, files, shows } of cases) {
    await t.test(name, async () => {
      const found = await review(world, args, { cwd: join(top, cwd) });
      try {
        const shape = ({ path, previousPath, additions, deletions, hunkCount }) => ({ path, ...(previousPath && { previousPath }), additions, deletions, hunks: hunkCount });
        const byPath = (a, b) => (a.path < b.path ? -1 : 1);
        assert.deepEqual(found.files.map(shape).sort(byPath), files.sort(byPath));
        await window.sees(found.title, ...shows);
      } finally {
        await world.session('close', found.sessionId);
      }
    });
  }
});

test("revisions and paths have git's meanings", async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'base.txt': 'base\n', 'src/[id].js': '1\n', 'src/i.js': '1\n' });
  repo.git('switch', '-qc', 'topic');
  repo.write({ 'topic.txt': 'topic\n' }).commit('Add a topic\n\nWith a reason.').git('switch', '-q', 'main');
  repo.write({ 'main.txt': 'main\n' }).commit().write({ 'base.txt': 'stashed\n' }).git('stash');
  repo.write({ 'staged.txt': 's\n' }).git('add', '.');
  repo.write({ 'src/[id].js': '2\n', 'src/i.js': '2\n', 'loose.txt': 'l\n' });
  for (const [args, expected] of [
    ['', 'src/[id].js src/i.js staged.txt loose.txt'],
    ['diff', 'src/[id].js src/i.js loose.txt'],
    ['diff --exclude-untracked', 'src/[id].js src/i.js'],
    ['diff --cached', 'staged.txt'],
    ['diff --staged HEAD~1', 'main.txt staged.txt'],
    ['diff HEAD~1 -- *.txt', 'main.txt staged.txt loose.txt'],
    ['diff main topic', 'main.txt topic.txt'],
    ['diff ..topic', 'main.txt topic.txt'],
    ['diff main...topic', 'topic.txt'],
    ['diff HEAD src', 'src/[id].js src/i.js'],
    ['diff -- src/[id].js', 'src/[id].js'],
    ['-- :!src', 'staged.txt loose.txt'],
    ['show', 'main.txt'],
    ['show HEAD~1 -- base.txt', 'base.txt'],
    ['stash show', 'base.txt'],
    ['stash show 0', 'base.txt'],
  ]) {
    assert.equal(await paths(world, args.split(' ').filter(Boolean)), expected, args);
  }
  assert.equal(await paths(world, ['diff', '--', 'i.js', '../loose.txt'], { cwd: repo.file('src') }), 'src/i.js loose.txt');
  await (await world.review(['show', 'topic'])).sees(/Add a topic[^]*With a reason\.[^]*Test <test@example.invalid>[^]*\+ topic/);

  assert.match(await world.fails(['diff', 'mian']), /no revision named "mian"\nhint: /);
  assert.match(await world.fails(['show', 'HEAD:base.txt']), /not a commit/);
  assert.match(await world.fails(['stash', 'show', '7']), /no stash 7/);
  assert.match(await world.fails([], { cwd: world.folder }), /not in a git repository/);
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

test('what has no lines to show is put into words', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'mode.sh': 'x\n', 'from.txt': numbered('same', 5), 'ends.txt': 'e\n', 'tail.txt': 't\n', 'i.bin': '\0a', 'latin.txt': 'a\n', 'gbk.txt': 'a\n', '.gitattributes': 'gbk.txt encoding=gbk\n' });
  repo.git('mv', 'from.txt', 'to.txt');
  chmodSync(repo.file('mode.sh'), 0o755);
  repo.write({ 'ends.txt': 'e\r\n', 'tail.txt': 't', 'i.bin': '\0b', 'latin.txt': Buffer.from('crêpe\n', 'latin1'), 'gbk.txt': Buffer.from([0xd6, 0xd0, 10]), 'yarn.lock': 'hidden\n' });
  const window = await world.window((await world.open()).url, { viewport: { width: 1200, height: 1100 } });
  const screen = await window.sees(
    'from LF to CRLF', '+ e␍', '+ 中', 'Binary file changed', /Not valid UTF-8[^]*\.gitattributes/, 'from 100644 (file) to 100755',
    /\+ t +\\ No newline/, 'from.txt → to.txt', 'Generated file, folded',
  );
  assert.doesNotMatch(screen, /hidden/);
  await window.click('Generated file');
  await window.sees('+ hidden');
});

test('one file that git cannot read is one error, and a clean filter is obeyed', async (t) => {
  const world = await World.create(t);
  const names = Array.from({ length: 12 }, (_, index) => `f${index + 10}.txt`);
  const repo = world.repo({ ...Object.fromEntries(names.map((name) => [name, 'OLD\n'])), '.gitattributes': 'f15.txt filter=broken\nf16.txt filter=upper\n' });
  repo.write(Object.fromEntries(names.map((name) => [name, 'newer\n'])));
  for (const [key, value] of [['broken.clean', 'false'], ['broken.required', 'true'], ['upper.clean', 'tr a-z A-Z']]) repo.git('config', `filter.${key}`, value);
  const { files } = await review(world, []);
  assert.deepEqual(files.filter(({ error }) => error).map(({ path }) => path), ['f15.txt']);
  assert.equal(files.filter(({ additions }) => additions === 1).length, 11);
  await (await world.review()).sees(/f15\.txt.*\n.*⚠ git: .*filter/, '+ NEWER');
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

test('a change too big to keep in memory, part staged, is the same as in git', async (t) => {
  const world = await World.create(t);
  const names = Array.from({ length: 30 }, (_, index) => `src/f${index}.js`);
  const body = (name, word) => `function ${name.slice(4, -3)}() {\n${numbered(`  ${word} ${name}`, 400)}}\n`;
  const repo = world.repo(Object.fromEntries(names.map((name) => [name, body(name, 'old') + numbered(`  ${name} stays`, 20)])));
  repo.replace('src/f0.js', 'old', 'staged').git('add', '.');
  repo.git('update-index', '--chmod=+x', 'src/f1.js');
  for (const name of names) repo.write({ [name]: body(name, 'new') + numbered(`  ${name} stays`, 19) });
  const window = await world.review();
  const { files } = await world.session('review', '--include-patch');
  const expected = repo.git('diff', 'HEAD', '--full-index');
  assert.equal(files.map(({ patch }) => patch).join(''), expected);
  assert.deepEqual(files.flatMap(({ hunks }) => hunks.map(({ header }) => header)), expected.match(/^@@.*/gm));
  await window.enter('/', 'new src/f9.js 400');
  await window.cursorOn('new src/f9.js 400;');
});

test('folders outside the repository are compared, a stash names its untracked files, and the tree has each folder once', async (t) => {
  const world = await World.create(t);
  const repo = world.repo({ 'src/a.txt': 'a\n', 'z.txt': 'z\n' }).write({ '../d1/x': 'one\n', '../d2/x': 'two\n', 'kept.txt': 'kept\n' });
  const { sessionId } = await world.open(['diff', '../d1', '../d2']);
  assert.equal((await world.session('review', sessionId)).files[0].path, 'x');
  repo.git('stash', '--include-untracked');
  const [, commit] = (await (await world.review(['stash', 'show'])).sees('untracked files too')).match(/docent show (\w+)/);
  repo.write({ 'src/a.txt': 'b\n', 'z.txt': 'y\n', 'src/0.txt': 'new\n' });
  const tree = (await (await world.review()).sees('3 files', '+ new')).split('\n').slice(1, 5).map((row) => row.match(/[a-z0]\S*/)[0]);
  assert.deepEqual(tree, ['src/', 'a.txt', '0.txt', 'z.txt']);
  assert.equal((await world.session('review', (await world.open(['show', commit])).sessionId)).files[0].path, 'kept.txt');
});
