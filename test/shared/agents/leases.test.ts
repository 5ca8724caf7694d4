import { expect, test } from 'vitest';
import { jobSessions, stopJobs } from '../../../shared/agents/jobs.ts';
import { packChange } from '../../../shared/agents/packed-change.ts';
import { HOUR, isoMinuteAfter } from '../../../shared/base/time.ts';
import { agentNamed } from '../../../shared/services/agents.ts';
import { worldWithoutRunner } from '../../support/agent-world.ts';
import { refusal } from '../../support/scene.ts';
import { TOKEN } from '../../support/secret.ts';

const asks = (words) => ({ outcome: 'done', words });

async function started(options) {
  const world = await worldWithoutRunner(options);
  const id = await world.run();
  return { world, id, job: await world.take() };
}

test('a job that no task follows is stopped, and never leased', async () => {
  const { world, id, job } = await started();
  const agent = agentNamed(world.services(), 'simulated');
  const stray = await agent.createSession({
    ...{ marker: 'ja-0123456789abcde', owner: { kind: 'task', repo: job.repo, id }, repo: job.repo, branch: 'main' },
    ...{ title: 'Stray', prompt: 'Write it.', automationMode: 'AUTO_CREATE_PR', requirePlanApproval: false },
  });

  expect((await world.claim({ holding: [job.id] })).job).toBeNull();
  expect(await agent.getSession(stray.id)).toMatchObject({ archived: true });
});

test('an archive also stops the job that we add to carry on the work of one that it stopped', async () => {
  const { world, job } = await started();
  const services = world.services();
  await world.handIn(job, { outcome: 'done', words: 'Done.', refusal: 'It is too large.' });
  const next = await world.take();
  // The archive counted the jobs just before the second was stored.
  await stopJobs(await jobSessions.read(services, job.session), 1);

  expect(await world.beat(next)).toEqual({ stop: true });
  expect(await agentNamed(services, 'simulated').getSession(job.session)).toMatchObject({ archived: true });
});

test('a result counts once, and only under the current lease', async () => {
  const { world, id, job } = await started();
  expect((await world.claim({ runner: 'two' })).job).toBeNull();
  world.skip(HOUR);
  const taken = await world.take({ runner: 'two' });

  expect(await world.beat(job)).toEqual({ stop: true });
  expect(await world.handIn(job, asks('Stale?'))).toMatchObject(refusal(409, 'is over'));
  expect((await world.handIn(taken, asks('First?'))).status).toBe(200);
  expect((await world.handIn(taken, asks('Second?'))).status).toBe(200);
  expect((await world.reaches(id, 'awaiting_user_feedback')).question.text).toBe('First?');
});

test('a job runs once more for a death, and a sleep, a stop or a lost reply does not use that up', async () => {
  const { world, id, job } = await started();
  expect(await world.take()).toEqual(job);
  world.skip(HOUR);
  expect((await world.claim({ holding: [job.id] })).job).toBeNull();
  expect(await world.beat(job)).toEqual({ stop: false });
  await world.handIn(job, { outcome: 'interrupted' });
  await world.take({ process: 'second' });

  expect((await world.take({ process: 'third' })).id).toBe(job.id);
  expect((await world.claim({ process: 'fourth' })).job).toBeNull();
  expect((await world.reaches(id, 'failed')).reason).toContain('died twice');
});

test('a usage limit is a wait until its reset, which uses no attempt and needs nobody', async () => {
  const { world, id, job } = await started();
  const resets_at = Date.now() + 5 * HOUR;
  await world.handIn(job, { outcome: 'blocked', cause: 'limit', reason: 'The limit is reached.', resets_at });
  const task = await world.waitsWith(id, /The limit is reached/);
  expect(task).toMatchObject({
    attempts: 0,
    next_command: null,
    reason: expect.stringContaining(isoMinuteAfter(resets_at)),
  });
  expect((await world.call('GET', '/v1/inbox')).queued).toMatchObject([{ id }]);

  world.skip(4 * HOUR);
  await world.call('POST', '/sync', {});
  expect(await world.claim()).toEqual({ job: null, retry_seconds: expect.closeTo(3600, -2) });
  world.skip(HOUR);
  expect((await world.take()).id).toBe(job.id);
  await world.reaches(id, ({ status, reason }) => status === 'in_progress' && !reason);
});

test('a reset that is past or absurd backs off, and an expired login calls a person', async () => {
  const { world, id, job } = await started({ settings: { poll_seconds: 100 } });
  let current = job;
  const waits = [];
  for (const resets_at of [1, Date.now() * 1000]) {
    await world.handIn(current, { outcome: 'blocked', cause: 'limit', reason: 'Limited.', resets_at });
    waits.push(Math.round((await world.claim()).retry_seconds / 100));
    world.skip(HOUR);
    current = await world.take();
  }
  expect(waits).toEqual([1, 2]);

  await world.handIn(current, { outcome: 'blocked', cause: 'machine', reason: 'Sign in again.' });
  expect((await world.waitsWith(id, /Sign in again/)).next_command).not.toBeNull();
});

test('a cancel stops the job and ends its session, and a pause holds a job that is queued', async () => {
  const { world, id, job } = await started();
  const other = await world.run();
  await world.reaches(other, 'dispatched');
  await world.call('POST', '/v1/pause', {});
  expect((await world.claim({ holding: [job.id] })).job).toBeNull();
  await world.call('POST', '/v1/resume', {});
  const second = await world.take({ holding: [job.id] });

  await world.call('POST', `/tasks/${id}/cancel`, {});
  await world.reaches(id, 'cancelled');
  expect(await world.beat(job)).toEqual({ stop: true });
  expect((await world.handIn(job, asks('Late.'))).status).toBe(409);
  const sessions = [job.session, second.session, 'unknown'];
  expect(await world.call('POST', '/v1/runner/sessions', { sessions })).toEqual({ ended: [job.session, 'unknown'] });
});

test('a job that the service adds as a pause begins waits for its end, and one that a person sends does not', async () => {
  const { world, id, job } = await started();
  await world.handIn(job, asks('Which one?'));
  await world.reaches(id, 'awaiting_user_feedback');
  await world.call('POST', '/v1/pause', {});
  world.skip(1000);
  await agentNamed(world.services(), 'simulated').sendMessage(job.session, 'Its check for a pause came just before.');
  expect((await world.claim()).job).toBeNull();

  await world.send(id, 'The first.');
  expect((await world.take()).session).toBe(job.session);
});

test('the log and the last words keep no secret, and the log goes on from its cursor', async () => {
  const { world, id, job } = await started();
  await world.beat(job, ['$ npm test', `token ${TOKEN}`, `\x1b[2Jours ${world.keys.github_token}`]);
  const first = await world.call('GET', `/tasks/${id}/logs`);
  await world.beat(job, ['Edit cart.js']);
  const second = await world.call('GET', `/tasks/${id}/logs?cursor=${first.cursor}`);
  await world.handIn(job, asks(`May I use ${TOKEN} here?`));

  expect(first.lines.map(({ text }) => text)).toEqual(['$ npm test', '[redacted]', 'ours [redacted]']);
  expect(second).toMatchObject({ lines: [{ source: 'simulated', text: 'Edit cart.js' }], more: false, ended: false });
  expect((await world.reaches(id, 'awaiting_user_feedback')).question.text).toMatch(/^May I use .* here\?$/);
  expect((await world.stored(id)) + world.logs).not.toMatch(new RegExp(`${TOKEN}|${world.keys.github_token}`));
});

const file = (path, text = 'x', mode = '100644') => ({ path, mode, content: Buffer.from(text).toString('base64') });

test.each([
  ['a way up', [file('a/../../b')], 'Rename it'],
  ["git's folder, as macOS reads it", [file('.G\u200cit/hooks/pre-commit')], 'Rename it'],
  ['a line break', [file('a\nb')], String.raw`"a\nb"`],
  ['a submodule', [file('vendor', 'x', '160000')], 'submodule'],
  ['an absolute link', [file('key', '/home/me/.ssh/id', '120000')], 'lead out'],
  ['a link that climbs through another', [file('here', '.', '120000'), file('up', 'here/..', '120000')], 'lead out'],
  ['a link one folder too high', [file('a/b', '../../c', '120000')], 'lead out'],
  ['an LFS pointer', [file('big.bin', 'version https://git-lfs.github.com/spec/v1\n')], 'LFS'],
  ['301 files', Array.from({ length: 301 }, (_, n) => file(`f${n}`)), '301 files'],
])('whatever the runner lets by, %s goes back to the agent', async (_name, files, words) => {
  const { world, id, job } = await started();
  const change = packChange({ parents: [world.repo.head()], tree: 'a'.repeat(40), files });
  await world.handIn(job, { outcome: 'done', words: 'Done.', change });

  expect((await world.take()).prompt).toContain(words);
  expect((await world.task(id)).attempts).toBe(1);
  expect(world.asked('POST', /\/git\//)).toEqual([]);
});

test('a change that is not what the runner says it is reaches no branch', async () => {
  const { world, id, job } = await started();
  expect(await world.handIn(job, { outcome: 'done', words: '', change: 'bm8=' })).toMatchObject(
    refusal(400, 'gzipped'),
  );
  const head = world.repo.head();
  const other = world.repo.at(world.repo.commit('other', { x: 'on: push\n' })).tree.get('x');
  const smuggled = { path: '.github/workflows/x.yml', ...other };
  await world.handIn(job, {
    outcome: 'done',
    words: '',
    change: packChange({ parents: [head, head], tree: head, files: [smuggled] }),
  });
  await world.waitsWith(id, /from a parent that lacks it/);

  await world.send(id, 'Again.');
  const change = packChange({ parents: [head], tree: 'a'.repeat(40), files: [file('note.md')] });
  await world.handIn(await world.take(), { outcome: 'done', words: '', change });
  await world.waitsWith(id, /GitHub made the tree/);
  expect(world.repo.branchNames()).toEqual(['main', 'other']);
});
