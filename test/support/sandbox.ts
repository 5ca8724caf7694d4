import { onTestFinished } from 'vitest';
import { startSandbox } from '../../local/sandbox/index.ts';

export const LINES = Array.from({ length: 30 }, (_, index) => `line ${index + 1}\n`).join('');

/** A sandbox with one repository, and a bare HTTP caller for each service. */
export async function setUp() {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  const repo = sandbox.github.createRepo('example/shop', { 'src/a.txt': LINES, 'src.txt': 'top\n' });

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
