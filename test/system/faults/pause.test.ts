import { expect, test } from 'vitest';
import { agreePlan } from '../../../local/sandbox/scripts.ts';
import { machineWithSandbox } from '../../support/sandbox.ts';
import { latch, opensPull } from '../../support/scene.ts';
import { REPO, until, WEBHOOK_SECRET } from '../../support/world.ts';

test('a pause holds through kill -9, restarts, status, cron and webhooks, and resume finishes the work', async () => {
  const review_lanes = ['correctness'];
  const triggers = { repositories: [REPO], policy: { review_lanes, auto_merge: true, auto_plan_approval: true } };
  const { sandbox, repo, user } = await machineWithSandbox({
    settings: { poll_seconds: 1, review_lanes, triggers },
    variables: { GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET },
  });
  repo.ci = () => ({ conclusion: 'success' });
  const hostIsDead = latch();
  sandbox.jules.script = async (session) => {
    if (!session.lane) return opensPull()(session);
    await hostIsDead;
    await agreePlan(session);
    session.report({ findings: [] });
  };
  const json = async (...args) => JSON.parse((await user.cli(...args, '--json')).stdout);
  const tasks = async () => (await json('status', '--all')).runs.flatMap((run) => run.tasks);
  const killHost = async () => process.kill((await json('serve', '--status')).pid, 'SIGKILL');
  const deeds = () =>
    sandbox.requests.filter(
      ({ service, method, path }) => method !== 'GET' && (service === 'jules' || /\/(merge|update-branch)$/.test(path)),
    );

  await user.cli('run', '--no-confirm', '--no-plan', '--auto', '--auto-merge', 'Add a note');
  await until(() => sandbox.jules.sessions.some(({ lane }) => lane));
  await killHost();
  hostIsDead.open();
  const before = deeds().length;

  // The lane's plan now waits, and this command has to start the host that would approve it.
  expect(await json('pause')).toMatchObject({ changed: true, pauses: [{ repo: null }] });
  await killHost();
  expect((await user.cli('status')).stdout).toContain('To go on: jules-agent resume');
  expect((await user.cli('cron', '--auto', '--auto-merge')).exitCode).toBe(0);
  expect((await user.cli('serve', '--stop')).stderr).toContain('jules-agent pause');
  user.start(['serve', '--webhook-port', '0']);
  sandbox.github.webhooks.register(
    await until(async () => (await json('serve', '--status')).webhook_url),
    WEBHOOK_SECRET,
  );
  const { number } = repo.openIssue({ title: 'Another note', body: 'Please.' });
  repo.label(number, 'jules-agent');
  repo.comment(number, '/jules-agent resume');
  await until(() => repo.comments(number).some(({ body }) => body.includes('Only its operator')));
  await until(async () => (await tasks()).length === 2);

  expect((await tasks()).map(({ reason }) => reason)).toEqual(Array(2).fill(expect.stringContaining('is paused')));
  expect(deeds().slice(before)).toEqual([]);

  expect(await json('resume')).toEqual({ changed: true, pauses: [] });
  await until(
    async () => (await tasks()).every(({ status }) => status === 'merged'),
    async () => JSON.stringify(await tasks()),
  );
  expect(sandbox.jules.sessions).toHaveLength(4);
}, 180_000);
