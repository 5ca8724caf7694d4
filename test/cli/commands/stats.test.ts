import { expect, test } from 'vitest';
import { HOUR } from '../../../shared/base/time.ts';
import { tasks } from '../../../shared/task/record/stored.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('stats spans repositories from any folder, and marks estimates as show does', async () => {
  const [web, api] = [await newUser(), await newUser()];
  expect(await web.ok('stats')).toMatch(/^No task has run since \d{4}-/);
  const merged = await web.seed({ auto_merge: true });
  await api.reaches(await api.seed({ auto_plan_approval: false }), 'awaiting_plan_approval');
  await web.reaches(merged, 'merged');
  const doc = await tasks.read(web.world.services(), { repo: web.repo.name, id: merged });
  await doc.update((task) => ({ ...task, charges: [{ run: 'one', agent: 'jules', usd: 0.5, isEstimate: true }] }));
  web.world.skip(2 * HOUR);

  const { stdout } = await web.start(['stats', '--since', '2D'], { cwd: web.home }).done;

  expect(stdout).toMatch(/^1 of 1 merge needed nobody since .*\n\n +jules\nTasks +2\nMerged +1\n/);
  expect(stdout).toMatch(/Rounds a merge +1\.0\n.*\nCost a merge +about \$0\.50\n/);
  expect(stdout).toMatch(/most time:\n {2}A plan to approve \(needs you\) +2h \d+m +1 task\n.*includes estimates/s);
  const json = await web.json('stats', '--repo', web.repo.name);
  expect(json).toMatchObject({ tasks: 1, merged: 1, unattended: 1, reverted: 0, cost_usd: 0.5 });
  expect(json).not.toHaveProperty('cursor');
  expect(await web.json('show', merged)).toMatchObject({ cost_usd: 0.5, rounds: { length: json.all_merges.rounds } });
  expect(await web.ok('show', merged)).toContain('\nCost: about $0.50\n');
  expect(await web.cli('stats', '--since', 'lately')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a span such as'),
  });
});
