// A model over HTTPS. Only on Linux can a test choose the system's certificates, with SSL_CERT_FILE.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { test } from 'node:test';
import { configure, scriptedModel } from '../support/model.js';
import { World } from '../support/world.js';

const skip = process.platform !== 'linux' || Boolean(spawnSync('openssl', ['version']).error);

/** Makes a key and a certificate, signed by itself unless `options` say otherwise. Returns their paths. */
function certificate(world, name, ...options) {
  const [key, cert] = ['key', 'pem'].map((extension) => join(world.folder, `${name}.${extension}`));
  const keyOptions = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', ...keyOptions, '-subj', `/CN=${name}`, '-out', cert, ...options], { stdio: 'pipe' });
  return { key, cert };
}

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  test(`a model is reached over ${maxVersion} only if the system trusts its certificate`, { skip }, async (t) => {
    const world = await World.create(t);
    world.repo({ 'a.js': 'a;\n' }).write({ 'a.js': 'b;\n' }).git('add', '.');
    const [authority, stranger] = ['authority', 'stranger'].map((name) => certificate(world, name));
    const extensions = ['-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE'];
    const { key, cert } = certificate(world, 'model', '-CA', authority.cert, '-CAkey', authority.key, ...extensions);

    // This server speaks only HTTP/2, which the client must therefore offer.
    const model = await scriptedModel(t, world, 'Say b');
    const front = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert), maxVersion }, async (request, response) => {
      const answer = await fetch(`${model.url}${request.url}`, { method: 'POST', body: Buffer.concat(await request.toArray()) });
      response.writeHead(answer.status, { 'content-type': 'text/event-stream' }).end(await answer.text());
    });
    await new Promise((done) => front.listen(0, '127.0.0.1', done));
    t.after(() => front.close());
    configure(world, { url: `https://127.0.0.1:${front.address().port}/v1`, name: 'scripted' });

    assert.match(await world.fails(['commit-message'], { env: { SSL_CERT_FILE: stranger.cert } }), /invalid peer certificate/);
    assert.equal(model.requests.length, 0);
    assert.equal((await world.json(['commit-message'], { env: { SSL_CERT_FILE: authority.cert } })).message, 'Say b');
  });
}
