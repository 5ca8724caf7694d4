/** Git's smart HTTP protocol, as far as a fetch needs it. */
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import { Refusal, type Reply, type Request } from '../http.ts';
import type { GitHub } from './github.ts';

const PATH = /^\/([^/]+\/[^/]+)\.git\/(info\/refs|git-upload-pack)$/;

const plain = (status: number, body: string, headers = {}): Reply => ({
  status,
  body,
  headers: { 'content-type': 'text/plain', ...headers },
});

/** Every repository demands a token, as a private one does. */
export async function handleFetch(github: GitHub, { path, query, headers }: Request, bytes: Buffer): Promise<Reply> {
  const login = loginOf(github, headers.authorization);
  if (!login) return plain(401, 'Invalid username or token.', { 'www-authenticate': 'Basic realm="GitHub"' });
  const [, name = '', step] = PATH.exec(path) ?? [];
  const repo = github.repo(name);
  if (!repo || repo.permissionOf(login) === 'none') return plain(404, 'Repository not found.');
  const advertises = step === 'info/refs';
  if (advertises && query.service !== 'git-upload-pack') return plain(403, 'Write access to repository not granted.');

  const protocol = String(headers['git-protocol'] ?? '');
  const args = ['upload-pack', '--stateless-rpc', ...(advertises ? ['--advertise-refs'] : []), repo.dir];
  // When it fails, as over a commit that is not there, its output tells the client why.
  const { stdout } = await execa('git', args, {
    env: { ...repo.git.env, GIT_PROTOCOL: protocol },
    extendEnv: false,
    input: headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes,
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: Infinity,
    reject: false,
  });
  const greeting = advertises && !protocol.includes('version=2') ? '001e# service=git-upload-pack\n0000' : '';
  return {
    status: 200,
    body: Buffer.concat([Buffer.from(greeting), stdout]),
    headers: { 'content-type': `application/x-git-upload-pack-${advertises ? 'advertisement' : 'result'}` },
  };
}

function loginOf({ tokens }: GitHub, authorization: string | undefined): string | undefined {
  try {
    return tokens.login(authorization);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}
