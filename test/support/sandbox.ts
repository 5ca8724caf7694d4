import { onTestFinished } from 'vitest';
import { startSandbox } from '../../local/sandbox/index.ts';
import { createGitHub } from '../../shared/github/client.ts';
import { ring } from './loopback.ts';
import { machine } from './machine.ts';
import { REPO } from './world.ts';

export const LINES = Array.from({ length: 30 }, (_, index) => `line ${index + 1}\n`).join('');

/** A sandbox with one repository, which closes with the test. */
export async function testSandbox(files = { 'src/a.txt': LINES, 'src.txt': 'top\n' }) {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  return { sandbox, repo: sandbox.github.createRepo(REPO, files) };
}

/** The product's own client for that repository. */
export const githubClientOf = (sandbox, keys = sandbox.keys, repo = REPO) =>
  createGitHub({ apiUrl: sandbox.githubUrl, keys: ring(keys) })(repo);

/** A session that somebody starts in Jules itself. */
export function startInJules(jules, repo, request) {
  const sourceContext = { source: `sources/github/${repo.name}`, githubRepoContext: { startingBranch: 'main' } };
  return jules.start(repo, { sourceContext, ...request });
}

/** A sandbox, and a bare HTTP caller for each service. */
export async function sandboxOverHttp() {
  const { sandbox, repo } = await testSandbox();

  const caller =
    (base, credentials) =>
    async (line, json?, headers = {}) => {
      const [method, path = ''] = line.split(' ');
      const body = json && JSON.stringify(json);
      const response = await fetch(base + path, { method, body, headers: { ...credentials, ...headers } });
      return { status: response.status, headers: response.headers, body: await response.json() };
    };
  const jules = caller(sandbox.julesUrl, { 'x-goog-api-key': sandbox.keys.jules_api_key });
  const github = caller(`${sandbox.githubUrl}/repos/example/shop`, {
    authorization: `Bearer ${sandbox.keys.github_token}`,
  });
  const create = (fields = {}, startingBranch = 'main') =>
    jules('POST /sessions', {
      prompt: 'Do it',
      sourceContext: { source: 'sources/github/example/shop', githubRepoContext: { startingBranch } },
      ...fields,
    });
  return { sandbox, repo, jules, github, create };
}

/** A sandbox, and a machine that starts a host of its own for it. All three go with the test. */
export async function machineWithSandbox({ settings, keys, variables } = {}) {
  const { sandbox, repo } = await testSandbox();
  const endpoints = { base_url: sandbox.julesUrl, github_api_url: sandbox.githubUrl };
  const user = machine({ settings: { ...endpoints, ...settings }, keys: keys ?? sandbox.keys }, { variables });
  onTestFinished(async () => {
    await user.cli('serve', '--stop');
    user.remove();
  });
  return { sandbox, repo, user };
}

export const edited = (line, text) => ({ 'src/a.txt': LINES.replace(`line ${line}\n`, `${text}\n`) });
