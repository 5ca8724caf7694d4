import { expect, test } from 'vitest';
import { connect } from '../../../shared/services/services.ts';
import { replaceWorker, workers } from '../../../shared/worker/workers.ts';
import { reply, serve } from '../../support/loopback.ts';
import { anthropicSays } from '../../support/model-replies.ts';
import { startInJules } from '../../support/sandbox.ts';
import { never, REPO, refusal, scene, until } from '../../support/scene.ts';

test('a restored table starts no execution under a name that has been used', async () => {
  const started = [];
  const ended = [];
  const world = await scene({
    onHistory({ type }, { name }) {
      if (type === 'ExecutionStarted') started.push(name);
      if (type === 'ExecutionSucceeded') ended.push(name);
    },
  });
  const task = await world.start({ code: never });
  await task.repeats('poll');
  const services = connect(world.host.runtimeOf('api'));
  const readWorker = () => workers.read(services, { kind: 'task', repo: REPO, id: task.id });
  const replace = () => until(async () => replaceWorker(services, await readWorker()).then(() => true, lostTheRace));
  const backup = (await readWorker()).value;
  await replace();
  await replace();
  await until(() => started.length >= 3 && ended.length === started.length - 1);

  await (await readWorker()).update(() => backup);
  await replace();

  await task.repeats('poll');
});

function lostTheRace(error) {
  if (error.name !== 'Conflict') throw error;
}

test('a task waits for a person while the model has no credit, and goes on once it has', async () => {
  let paid = false;
  const plan = '{"strategy": "single_session", "tasks": ["Sum"]}';
  const { url } = await serve(() =>
    paid
      ? anthropicSays(plan)
      : reply(400, { type: 'error', error: { type: 'error', message: 'Your credit balance is too low.' } }),
  );
  const world = await scene({
    settings: { model: 'anthropic:claude-sonnet-4-5', model_base_url: url },
    keys: { anthropic_api_key: 'dummy-secret' },
  });
  world.jules.script = never;

  const id = await world.run({}, { plan: 'model' });
  const waiting = await world.reaches(id, ({ reason }) => /credit balance/.test(reason));
  expect(waiting.status).not.toBe('failed');
  expect(waiting.next_command).toContain('advance');

  paid = true;
  await until(() => world.codingSessions().length === 1);
});

test('a session of a repository outside `repositories` is not imported', async () => {
  const world = await scene({ settings: { repositories: [REPO, 'example/site'] } });
  world.jules.script = never;
  const importFrom = (name) => {
    const repo = world.sandbox.github.createRepo(name, { 'README.md': 'Hello\n' });
    const { id } = startInJules(world.jules, repo, { prompt: 'Private plans' });
    return world.request('POST', '/imports', { session: id });
  };

  const refused = await importFrom('example/payroll');
  expect(refused).toMatchObject(refusal(403, 'repositories'));
  expect(JSON.stringify(refused)).not.toMatch(/payroll|Private/);
  expect((await world.call('GET', '/runs?all=true')).runs).toEqual([]);
  expect(await importFrom('example/site')).toMatchObject({ status: 200 });
});
