import { expect, test, vi } from 'vitest';
import { startSandbox } from '../../../local/sandbox/index.ts';
import { observed } from '../../../local/sandbox/scripts.ts';
import { sandboxOverHttp } from '../../support/sandbox.ts';
import { never } from '../../support/scene.ts';

vi.setConfig({ testTimeout: 60_000 });

const review = { title: 'Review (quality): change', requirePlanApproval: true };

test('refuses a bad key and unknown input, and leaves empty fields out', async () => {
  const { jules, create } = await sandboxOverHttp();

  expect((await jules('GET /sessions')).body).toEqual({});
  expect((await jules('GET /sessions', undefined, { 'x-goog-api-key': 'wrong' })).status).toBe(401);
  expect((await jules('GET /sessions?createTime=1')).status).toBe(400);
  expect((await create({ automationMode: 'NONE' })).status).toBe(400);
  expect((await create({ labels: ['a'] })).status).toBe(400);
  expect((await create()).body).not.toHaveProperty('state');
});

test('a young session has no activities, and the cap refuses a create and a message differently', async () => {
  const { sandbox, jules, create } = await sandboxOverHttp();
  const idle = (await create()).body;
  await jules(`GET /${idle.name}`);
  Object.assign(sandbox.jules, { cap: 1, script: never });
  const young = (await create()).body;

  expect((await jules(`GET /${young.name}/activities`)).status).toBe(404);
  expect((await create()).body.error).toMatchObject({ code: 400, status: 'FAILED_PRECONDITION' });
  expect((await jules(`POST /${idle.name}:sendMessage`, { prompt: 'More' })).status).toBe(429);
  expect((await jules(`POST /${young.name}:archive`, {})).body).toMatchObject({ state: 'PAUSED', archived: true });
  expect((await jules('GET /sessions')).body.sessions).toMatchObject([{ id: idle.id }]);
  expect((await create()).status).toBe(200);
  expect(sandbox.jules.peakWorking).toBe(1);
});

test('a session still reads COMPLETED after a message, and then pushes to its pull request', async () => {
  const { sandbox, repo, jules, create } = await sandboxOverHttp();
  sandbox.jules.wakeMs = 600_000;
  const { name } = (await create({ automationMode: 'AUTO_CREATE_PR' })).body;
  const { outputs } = (await jules(`GET /${name}`)).body;
  const first = repo.pull(1).head.sha;

  await jules(`POST /${name}:sendMessage`, { prompt: 'Fix it' });

  expect(outputs[1].pullRequest.url).toBe('https://github.com/example/shop/pull/1');
  expect(repo.pull(1).head.sha).toBe(first);
  expect((await jules(`GET /${name}`)).body.state).toBe('COMPLETED');
  const empty = repo.pull(1).head;
  const [work] = empty.parents;
  expect([empty.treeSha, work.parents[0].sha]).toEqual([work.treeSha, first]);
});

test('a message revises a plan, one approval is logged twice, and activities page and filter by time', async () => {
  const { sandbox, jules, create } = await sandboxOverHttp();
  sandbox.jules.script = observed.planRevised;
  const { name } = (await create(review)).body;
  await jules(`POST /${name}:sendMessage`, { prompt: 'Read only' });
  await jules(`POST /${name}:approvePlan`, {});

  const { activities } = (await jules(`GET /${name}/activities`)).body;
  const filter = encodeURIComponent(`create_time>"${activities[3].createTime}"`);
  const newer = (await jules(`GET /${name}/activities?filter=${filter}&pageSize=2`)).body;
  const rest = (await jules(`GET /${name}/activities?filter=${filter}&pageToken=${newer.nextPageToken}`)).body;

  expect(activities.map((activity) => Object.keys(activity)[3]).join(' ')).toBe(
    'planGenerated userMessaged planGenerated planApproved planApproved progressUpdated agentMessaged',
  );
  expect(activities[5].artifacts[0].changeSet.gitPatch).toEqual({ baseCommitId: sandbox.jules.sessions[0].commit });
  expect(new Set(activities.map(({ createTime }) => createTime.length)).size).toBeGreaterThan(1);
  expect([...newer.activities, ...rest.activities]).toEqual(activities.slice(4));
});

test('a SHA is accepted as the starting branch, and the session then fails', async () => {
  const { repo, jules, create } = await sandboxOverHttp();

  const { name } = (await create({}, repo.head())).body;

  expect((await jules(`GET /${name}`)).body.state).toBe('FAILED');
});

test('a stale push undoes what was merged since the checkout', async () => {
  const { sandbox, repo, jules, create } = await sandboxOverHttp();
  sandbox.jules.script = (session) => {
    session.openPull({ 'new.txt': '1\n' });
    repo.commit('main', { 'src.txt': 'newer\n' });
    session.push({ 'new.txt': '2\n' }, { merge: true, stale: true });
  };
  await jules(`GET /${(await create()).body.name}`);

  repo.mergeByHand(1);

  expect([repo.read('main', 'src.txt'), repo.read('main', 'new.txt')]).toEqual(['top\n', '2\n']);
});

test('a lost reply has its effect, and an injected error has none', async () => {
  const { sandbox, create } = await sandboxOverHttp();
  sandbox.fault({ method: 'POST', path: /\/sessions$/, lose: true });
  sandbox.fault({ method: 'POST', path: /\/sessions$/, status: 503, body: {} });

  await expect(create()).rejects.toThrow();
  expect((await create()).status).toBe(503);

  expect(sandbox.jules.sessions).toHaveLength(1);
  expect(sandbox.requests).toMatchObject([
    { status: 0, injected: true },
    { status: 503, injected: true },
  ]);
});

test("closing throws a script's error", async () => {
  const sandbox = await startSandbox();
  const repo = sandbox.github.createRepo('example/shop');
  sandbox.jules.script = (session) => session.push({});
  const sourceContext = { source: '', githubRepoContext: { startingBranch: 'main' } };
  const session = sandbox.jules.start(repo, { prompt: 'Do it', sourceContext });

  await expect.poll(() => session.state, { timeout: 10_000 }).toBe('FAILED');

  await expect(sandbox.close()).rejects.toThrow('call openPull() first');
});

test.each([
  { 'z.txt': 'one\n', 'a/b.txt': 'one\r\n\nthree\n' },
  { 'src.txt': 'changed', empty: '' },
])('a change set holds the patch that git prints for %j', async (files) => {
  const { sandbox, repo, jules, create } = await sandboxOverHttp();
  sandbox.jules.script = (session) => session.openPull(files, { branch: 'work' });

  const { outputs } = (await jules(`GET /${(await create()).body.name}`)).body;

  const printed = repo.git.run('diff', repo.head(), repo.head('work')).stdout.toString();
  expect(outputs[0].changeSet.gitPatch.unidiffPatch).toBe(printed);
});
