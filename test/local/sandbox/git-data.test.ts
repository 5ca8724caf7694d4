import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { githubClientOf, sandboxOverHttp } from '../../support/sandbox.ts';

/** Real git, in an empty repository of its own. */
async function scratchGit() {
  const cwd = mkdtempSync(join(tmpdir(), 'jules-agent-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_TERMINAL_PROMPT: '0' };
  const git = async (...args) => (await execa('git', args, { cwd, env, extendEnv: false })).stdout;
  await git('init');
  const fetchWith = (token, ...args) =>
    git('-c', `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${token}`)}`, 'fetch', ...args);
  return { cwd, git, fetchWith };
}

const file = (path, content) => ({ path, mode: '100644', type: 'blob', content });

test('git fetches branches and pull requests from the clone_url, with a token and unless a fault stops it', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();
  const { git, fetchWith } = await scratchGit();
  const pull = repo.openPull({ branch: 'stranger:work', files: { b: 'b\n' } });
  const url = (await github('GET')).body.clone_url;
  const token = sandbox.keys.github_token;

  await expect(git('fetch', url)).rejects.toThrow('could not read Username');
  await expect(fetchWith('wrong', url)).rejects.toThrow();
  await expect(fetchWith(token, url.replace('shop', 'other'))).rejects.toThrow('not found');
  sandbox.fault({ service: 'git', path: /./, status: 503 });
  await expect(fetchWith(token, url)).rejects.toThrow('503');
  await fetchWith(token, url, 'main:refs/a');
  await git('config', 'protocol.version', '0');
  await fetchWith(token, url, 'refs/pull/1/head:refs/b');

  expect(await git('rev-parse', 'refs/a', 'refs/b')).toBe(`${repo.head()}\n${pull.head.sha}`);
});

test('a token that only reads can fetch, and cannot write', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();
  const { token } = sandbox.github.tokens.issue(true);

  await (await scratchGit()).fetchWith(token, repo.cloneUrl);

  expect((await github('POST /git/blobs', { content: '' }, { authorization: `Bearer ${token}` })).status).toBe(403);
});

test("an imported tree, and one written over it, have git's own SHAs", async () => {
  const { sandbox } = await sandboxOverHttp();
  const { cwd, git } = await scratchGit();
  const snapshot = () => git('add', '-A').then(() => git('write-tree'));
  const binary = Buffer.from([0, 255, 1]);
  mkdirSync(join(cwd, 'ü dir'));
  for (const path of ['ü dir/a', 'run', 'gone']) writeFileSync(join(cwd, path), binary);
  chmodSync(join(cwd, 'run'), 0o755);
  symlinkSync('run', join(cwd, 'link'));
  const before = await snapshot();
  const repo = sandbox.github.importRepo('example/real', cwd, before);
  rmSync(join(cwd, 'gone'));
  writeFileSync(join(cwd, 'ü dir/text'), 'é\r\n');
  writeFileSync(join(cwd, 'run'), Buffer.from([255]));
  const client = githubClientOf(sandbox, sandbox.keys, repo.name);

  const tree = await client.createTree(await client.treeOf(repo.head()), [
    { path: 'gone', mode: '100644', sha: null },
    { path: 'ü dir/text', mode: '100644', content: 'é\r\n' },
    { path: 'run', mode: '100755', sha: await client.createBlob('/w==') },
  ]);

  expect([repo.at('main').treeSha, tree]).toEqual([before, await snapshot()]);
  expect(repo.read('main', 'link')).toBe('run');
});

test('a commit becomes a branch and a pull request once, and the branch only moves forward', async () => {
  const { sandbox, repo } = await sandboxOverHttp();
  const client = githubClientOf(sandbox, sandbox.github.appKeys());
  repo.ci = () => ({ conclusion: 'success' });
  const tree = await client.createTree(repo.at('main').treeSha, [file('b', 'b\n')]);
  const commitOn = (...parents) => client.createCommit({ message: 'Add b', tree, parents });
  const first = await commitOn(repo.head());
  const pull = { title: 'Add b', body: '', head: 'agent/b', base: 'main' };

  await client.createBranch('agent/b', first);
  const url = await client.openPull(pull);
  const merge = await commitOn(first, repo.commit('main', {}));
  await client.advanceBranch('agent/b', merge);

  await expect(client.createBranch('agent/b', first)).rejects.toThrow('already exists');
  await expect(client.advanceBranch('agent/b', first)).rejects.toThrow('not a fast forward');
  await expect(client.openPull(pull)).rejects.toMatchObject({ failure: 'rejected' });
  expect(await client.findPullOf('agent/b')).toBe(url);
  expect(repo.pulls).toMatchObject([{ author: 'jules-agent[bot]', head: { sha: merge } }]);
  expect([repo.authors.get(merge), repo.checks(merge).length]).toEqual(['jules-agent[bot]', 1]);
  expect(sandbox.github.webhooks.deliveries.map(({ payload }) => payload.action)).toContain('synchronize');
});

test('refuses a bad entry, a workflow without the permission, a secret and a restricted branch', async () => {
  const { sandbox, repo, github } = await sandboxOverHttp();
  const write = async (entry, headers?) =>
    (await github('POST /git/trees', { base_tree: repo.at('main').treeSha, tree: [entry] }, headers)).status;
  const app = { authorization: `Bearer ${sandbox.github.tokens.issue().token}` };
  const workflow = file('.github/workflows/ci.yml', 'on: push\n');
  sandbox.github.withheld = ['workflows'];
  repo.protectedSecret = /hunter2/;
  repo.restrictedBranches = /^agent\//;

  for (const entry of [file('a/../b', ''), file('.git/config', ''), file('src', ''), { ...file('none'), sha: null }])
    expect(await write(entry)).toBe(422);
  expect([await write(workflow), await write(workflow, app)]).toEqual([404, 403]);
  repo.commit('other', { [workflow.path]: workflow.content });
  expect(await write(workflow)).toBe(201);
  expect((await github('POST /git/blobs', { content: 'hunter2' })).body.metadata).toHaveProperty('secret_scanning');
  const { body } = await github('POST /git/refs', { ref: 'refs/heads/agent/a', sha: repo.head() });
  expect(body.message).toContain('rule violations');
});
