import { expect, test } from 'vitest';
import { startInJules } from '../../support/sandbox.ts';
import { never, REPO, refusal, scene } from '../../support/scene.ts';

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
