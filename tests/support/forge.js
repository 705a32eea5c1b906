// The world's repositories, served by `git http-backend` behind a password on loopback.

import { spawn } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { listen } from './model.js';

export const TOKEN = 'tok-5e1f$&"\'x';

/** The repository named `n` is at `${url}/n.git`. Set `before` to take a request yourself. */
export async function forge(t, world) {
  const site = { passwords: [], before: () => false };
  site.url = await listen(t, async (request, response) => {
    const login = Buffer.from(request.headers.authorization?.replace('Basic ', '') ?? '', 'base64').toString();
    const password = login.slice(login.indexOf(':') + 1);
    if (password) site.passwords.push(password);
    if (await site.before(request, response)) return;
    if (password !== TOKEN) return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    const { pathname, search } = new URL(request.url, site.url);
    const env = {
      ...world.env,
      GIT_PROJECT_ROOT: world.folder,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'] ?? '',
      PATH_INFO: pathname.replace('.git/', '/.git/'),
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => {}));
    const output = Buffer.concat(await backend.stdout.toArray());
    const end = output.indexOf('\r\n\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(output.subarray(0, end).toString().split('\r\n').map((line) => line.split(': ')));
    response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
  });
  return site;
}

/** Every file under a folder, by its name there, with its bytes as Latin-1. */
export function contents(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map((entry) => join(entry.parentPath, entry.name)).map((path) => [relative(folder, path), readFileSync(path, 'latin1')]));
}
