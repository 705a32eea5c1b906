import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/browser.js';
import { contents } from '../support/forge.js';
import { configure, findings, listen, scriptedModel } from '../support/model.js';
import { Socket } from '../support/socket.js';
import { World, numbered } from '../support/world.js';

const REVIEW = ['review', '--no-open'];
/** One whole finding, and the start of a second. */
const BROKEN = findings(['a.js', 5, 'Arrived'], ['a.js', 6, 'Never finished']).slice(0, -12);

async function changed(t) {
  const world = await World.create(t);
  return { world, repo: world.repo({ 'a.js': numbered('a', 30) }).replace('a.js', 'a 5;', 'five;') };
}

/** The comments as a window gets them. */
async function shown(t, world, session) {
  const window = await Socket.window(t, world, session);
  return (await window.take((frame) => frame.Comments)).Comments.changed;
}

const placeOf = (comment) => [comment.place?.path, comment.place?.span?.lines.first, comment.place?.quote];

test('with no model, the error shows the lines to add', async (t) => {
  const { world } = await changed(t);
  for (const args of [REVIEW, ['commit-message']]) assert.match(await world.fails(args), /no model is configured[^]*config\.toml[^]*\[model\]/);
  for (const [settings, mistake] of [
    [{ url: 'http://127.0.0.1:1' }, /`name`/],
    [{ command: 'cat', url: 'http://127.0.0.1:1' }, /takes no provider/],
    [{ command: 'cat', context_tokens: 100 }, /context_tokens/],
    [{ url: 'http://127.0.0.1:1', name: 'm', key_env: 'UNSET' }, /not in UNSET/],
    [{ comand: 'cat' }, /unknown field `comand`/],
  ]) {
    configure(world, settings);
    assert.match(await world.fails(REVIEW), mistake);
  }
});

test('findings land at their lines, once, and only kept ones reach the agent', async (t) => {
  const { world, repo } = await changed(t);
  const model = await scriptedModel(t, world, findings(['a.js', 5, 'Keep me', 'error'], ['a.js', 6, 'Dismiss me'], ['a.js', 7, 'Undecided']));
  const before = contents(repo.path);
  const first = await world.json(REVIEW);
  assert.deepEqual(first.findings[0], { file: 'a.js', line: 5, severity: 'error', comment: 'Keep me', isNew: true });
  assert.match(model.requests[0].prompt, /^File: a\.js \(modified\)$[^]*^ - a 5;\n5 \+ five;$/m);
  assert.deepEqual(contents(repo.path), before);
  const comments = await shown(t, world, first.sessionId);
  const named = (text) => comments.find((comment) => comment.body.text === text);
  const { author, verdict, body } = named('Keep me');
  assert.deepEqual([author, verdict, body.severity, ...placeOf(named('Keep me'))], ['scripted', 'pending', 'error', 'a.js', 5, 'five;']);

  const window = await Socket.window(t, world, first.sessionId);
  for (const [text, verdict] of [['Keep me', 'kept'], ['Dismiss me', 'dismissed']]) {
    window.send({ Do: { id: verdict, session: first.sessionId, deed: { Judge: { comment: named(text).id, verdict } } } });
    await window.take((frame) => frame.Done);
  }
  repo.replace('a.js', 'a 1;', 'zero;\na 1;');
  model.script = findings(['a.js', 6, 'Keep me'], ['a.js', 7, 'Dismiss me, reworded'], ['a.js', 1, 'New'], ['a.js', 1, 'New']);
  const again = await world.run(REVIEW);
  assert.equal(again.stdout, 'a.js:1: warning: New\n');
  assert.match(again.stderr, /part 1 of 1[^]*1 new finding, and 2 raised before/);
  assert.deepEqual((await world.json(REVIEW)).findings.map(({ comment, isNew }) => [comment, isNew]), [['Keep me', false], ['New', false]]);
  const { stdout } = await world.run(['comments']);
  assert.match(stdout, /Keep me/);
  assert.doesNotMatch(stdout, /Dismiss me|Undecided|New/);
});

test('a finding is never pinned to other code', async (t) => {
  const { world, repo } = await changed(t);
  await scriptedModel(t, world, (reply) => {
    repo.replace('a.js', 'a 1;', 'written\nmeanwhile\na 1;');
    reply.say(findings(['a.js', 5, 'Moved'], ['a.js', 999, 'No line'], ['b.js', 5, 'No file \x1b[2J'], ['a.js', -1, 'Negative'])).end();
  });
  const { stdout } = await world.run(REVIEW);
  assert.match(stdout, /^warning: About b\.js, which is not in this change: No file <ESC>\[2J$/m);
  const { sessionId } = await world.open();
  const comments = await shown(t, world, sessionId);
  const place = (text) => placeOf(comments.find((comment) => comment.body.text.includes(text))).slice(0, 2);
  assert.deepEqual(['Moved', 'No line', 'No file', 'Negative'].map(place), [['a.js', 7], ['a.js', undefined], [undefined, undefined], ['a.js', undefined]]);
});

test('the prompt has definitions and callers, and no secrets', async (t) => {
  const world = await World.create(t);
  const key = (body) => `-----${'BEGIN'} RSA PRIVATE KEY-----\n${numbered('filler', 9)}${body}\n`;
  const repo = world.repo({
    'price.js': 'function totalPrice(items) {\n  return 0;\n}\nconst _ = 1;\n',
    'tax.js': 'function addTax(sum) {\n  return sum * 1.2;\n}\n',
    'cart.js': 'show(totalPrice(cart));\n',
    '.gitattributes': 'vault/** filter=crypt\n',
    'vault/old.js': 'totalPrice(SECRET);\n',
    'prod.env': 'X=totalPrice SECRET\n',
    'moved.env': numbered('SECRET', 20),
    'deploy.txt': key('old'),
  });
  repo.git('mv', 'moved.env', 'plain.txt');
  repo.replace('price.js', 'return 0', 'return addTax(1)').replace('price.js', '_ = 1', '_ = 2').replace('plain.txt', 'SECRET 1;', 'totalPrice(SECRET)');
  repo.write({ '.env': 'SECRET=1\n', 'vault/new.js': 'SECRET\n', 'deploy.txt': key('SECRET') });
  const model = await scriptedModel(t, world, findings());
  const { leftOut } = await world.json(REVIEW);
  assert.deepEqual(leftOut.map(({ file }) => file).sort(), ['.env', 'deploy.txt', 'plain.txt', 'vault/new.js']);
  assert.match(model.requests[0].prompt, /Use of totalPrice at cart\.js:1\nshow[^]*Definition of addTax at tax\.js:1\n.*\n {2}return sum/);
  assert.deepEqual(model.requests[0].body.response_format.json_schema.schema.properties.findings.items.properties.file.enum, ['cart.js', 'price.js', 'tax.js']);
  await world.json([...REVIEW, '.env', 'cart.js']);
  await world.json([...REVIEW, 'patch', '-'], { input: repo.git('diff', 'HEAD') });
  const socket = await Socket.gitReview(t, world, repo.path);
  assert.equal((await socket.ask('git_review', (await socket.ask('git_diff')).data)).code, 200);
  repo.git('add', '--all');
  await world.json(['commit-message']);
  assert.doesNotMatch(JSON.stringify(model.requests), /SECRET/);
});

test('the model is asked for by its whole name, about staged work too, and repeats nothing on a deleted file', async (t) => {
  const { world, repo } = await changed(t);
  repo.git('rm', '-qf', 'a.js');
  const model = await scriptedModel(t, world, findings(['a.js', 5, 'Still in use']), { name: 'mistral-medium' });
  assert.equal((await world.json([...REVIEW, '--exclude-untracked'])).findings[0].isNew, true);
  assert.equal(model.requests[0].body.model, 'mistral-medium');
  model.script = findings(['a.js', 5, 'Something uses it']);
  assert.equal((await world.json([...REVIEW, '--exclude-untracked'])).findings[0].isNew, false);
});

test('a big change is split to fit, and the rest is named', async (t) => {
  const { world, repo } = await changed(t);
  repo.write({ 'big.js': numbered('big', 700), 'huge.js': numbered('huge', 5000), 'z.js': 'last\n', 'pic.png': '\0\x01' });
  const model = await scriptedModel(t, world, findings(), { context_tokens: 2000, reply_tokens: 400, max_requests: 8 });
  const { leftOut } = await world.json(REVIEW);
  assert.equal(model.requests.length, 8);
  for (const { body } of model.requests) assert.ok(body.messages.map(({ content }) => content).join('').length <= 1600 * 2.5);
  assert.equal(model.requests.flatMap(({ prompt }) => prompt.match(/^(\d+) \+ big \1;$/gm) ?? []).length, 700);
  assert.deepEqual(leftOut.map(({ file }) => file).sort(), ['huge.js', 'pic.png', 'z.js']);
});

test('it reviews what diff, show and patch would show', async (t) => {
  const { world, repo } = await changed(t);
  const model = await scriptedModel(t, world, findings(['a.js', 5, 'Here']));
  assert.match((await world.run([...REVIEW, '--staged'])).stderr, /nothing for the model/);
  assert.equal(model.requests.length, 0);
  const input = repo.git('diff');
  repo.commit();
  for (const args of [['HEAD~1', '--', 'a.js'], ['show', 'HEAD'], ['patch', '-']]) {
    assert.equal((await world.json([...REVIEW, ...args], { input })).findings[0].line, 5);
  }
  assert.match(await world.fails([...REVIEW, 'nowhere']), /nowhere/);
});

for (const provider of ['openai', 'anthropic']) {
  test(`${provider}: every fault ends clearly, and keeps what had arrived`, async (t) => {
    const { world } = await changed(t);
    const model = await scriptedModel(t, world, '', { provider, timeout: 2 });
    for (const [script, cause] of [
      [(reply) => reply.say(BROKEN).end({ cut: true }), /cut at the limit/],
      [(reply) => reply.say(findings(['a.js', 5, 'Arrived'])).end({ reason: 'insufficient_system_resource' }), /cut short \(insufficient_system_resource\)/],
      [findings(['a.js', 5, 'Arrived']).slice(0, -2), /broke off inside its list/],
      [(reply) => reply.say(BROKEN).response.end(), /broke off/],
      [(reply) => reply.say(BROKEN).response.socket.end(), /broke off/],
      [(reply) => reply.say(BROKEN).event({ type: 'error', error: { type: 'invalid_request_error', message: 'No good' } }), /broke off: No good/],
      [(reply) => reply.say(BROKEN), /timed out/],
    ]) {
      model.script = script;
      const { code, stdout } = await world.run(['--json', ...REVIEW]);
      const result = JSON.parse(stdout);
      assert.match(result.error.message, cause);
      assert.deepEqual([code, result.findings.map(({ comment }) => comment), result.leftOut[0].file], [1, ['Arrived'], 'a.js']);
      assert.equal((await shown(t, world, result.sessionId)).length, 1);
    }
    model.script = 'Looks good to me!';
    assert.match(await world.fails(REVIEW), /did not reply with findings.*Looks good/);
  });

  test(`${provider}: 429 is tried again when Retry-After says, unless that is far off`, async (t) => {
    const { world } = await changed(t);
    const script = (reply) => (model.requests.length === 1 ? reply.refuse(429, 'Slow down', { 'retry-after': '2' }) : reply.say(findings()).end());
    const model = await scriptedModel(t, world, script, { provider });
    const { code, stderr } = await world.run(REVIEW);
    assert.match(stderr, /429: Slow down; trying again in 2 s/);
    assert.deepEqual([code, model.requests.length], [0, 2]);
    model.script = (reply) => reply.refuse(429, 'Quota', { 'retry-after': new Date(Date.now() + 3_650_000).toUTCString() });
    assert.match(await world.fails(REVIEW), /429: Quota\n.*wait of 36\d\d s/);
    model.script = (reply) => reply.refuse(429, 'Still', { 'retry-after': '0' });
    assert.match(await world.fails(REVIEW), /docent: .*429: Still/);
    assert.equal(model.requests.length, 2 + 1 + 4);
  });
}

test('the key comes from a variable, a file or a command, and goes nowhere else', async (t) => {
  const { world } = await changed(t);
  world.write({ 'home/key': 'from-file\r\n' });
  const env = { MINE: 'from-env', OPENAI_API_KEY: 'not-asked-for' };
  for (const [settings, header, sent] of [
    [{ key_env: 'MINE' }, 'authorization', 'Bearer from-env'],
    [{ key_file: 'key', provider: 'anthropic' }, 'x-api-key', 'from-file'],
    [{ key_command: 'echo from-command' }, 'authorization', 'Bearer from-command'],
    [{}, 'authorization', 'Bearer none'],
  ]) {
    const model = await scriptedModel(t, world, findings(), settings);
    await world.json(REVIEW, { env });
    assert.equal(model.requests[0].headers[header], sent);
  }
  const model = await scriptedModel(t, world, (reply) => reply.refuse(401, 'Bad key from-env'), { key_env: 'MINE' });
  assert.match(await world.fails(REVIEW, { env }), /401: Bad key \[key\]/);
  let followed = false;
  const elsewhere = await listen(t, (_, response) => response.end(String((followed = true))));
  model.script = (reply) => reply.refuse(307, 'Moved', { location: elsewhere });
  assert.match(await world.fails(REVIEW, { env }), /307/);
  assert.equal(followed, false);
});

test('Ctrl-C stops the request and keeps what had arrived', async (t) => {
  const { world } = await changed(t);
  const model = await scriptedModel(t, world, (reply) => reply.say(BROKEN));
  const running = world.start(REVIEW);
  await until(() => running.stdout.includes('Arrived'));
  running.child.kill('SIGINT');
  assert.match((await running.done).stderr, /1 finding[^]*docent: cancelled/);
  await until(() => model.requests[0].isClosed);
  assert.equal((await shown(t, world, (await world.open()).sessionId)).length, 1);
});

test('a command serves as the model, outside the repository', async (t) => {
  const { world } = await changed(t);
  const folder = world.write({ reply: `<think>${findings(['a.js', 1, 'Draft'])}</think>\n\`\`\`json\n${findings(['a.js', 5, 'Größe'])}\n\`\`\`` });
  const shell = (script, more) => configure(world, { command: ['sh', '-c', script], ...more });
  shell('cat > ~/prompt; pwd > ~/where; cat ~/reply');
  const { model, findings: found } = await world.json(REVIEW);
  assert.deepEqual([model, found.map(({ comment }) => comment)], ['sh', ['Größe']]);
  assert.match(folder.read('prompt'), /JSON only[^]*5 \+ five;/);
  assert.equal(folder.read('where').trim(), `${world.home}/model`);
  shell('echo Not signed in >&2; exit 4');
  assert.match(await world.fails(REVIEW), /status 4: Not signed in/);
  shell('sleep 600', { timeout: 1 });
  assert.match(await world.fails(REVIEW), /timed out/);
  shell('yes');
  assert.match(await world.fails(REVIEW), /limit of 1 MiB/);
  configure(world, { command: 'no-such-program-here' });
  assert.match(await world.fails(REVIEW), /cannot run the model's command/);
});

test('a window asks for a review, cancels one, and takes its work with it', async (t) => {
  const { world } = await changed(t);
  const { sessionId } = await world.open();
  const window = await Socket.window(t, world, sessionId);
  assert.match((await window.answer('PreReview')).Failed.error, /no model is configured/);
  const model = await scriptedModel(t, world, (reply) => reply.say(BROKEN));
  const request = window.start('PreReview');
  await window.take((frame) => frame.Comments?.changed[0]?.body.text === 'Arrived');
  window.start('Cancel');
  const cancelled = (await window.outcome(request)).Reviewed;
  assert.deepEqual([cancelled.error, cancelled.new], ['cancelled', 1]);
  window.start('PreReview');
  await until(() => model.requests.length === 2);
  window.raw.close();
  await until(() => model.requests[1].isClosed);
  model.script = findings(['a.js', 5, 'Arrived'], ['a.js', 6, 'Second']);
  const next = await Socket.window(t, world, sessionId);
  const { Reviewed } = await next.answer('PreReview');
  assert.deepEqual([Reviewed.error, Reviewed.new, Reviewed.known], [null, 1, 1]);
});
