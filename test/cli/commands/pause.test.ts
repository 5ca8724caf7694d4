import { expect, test } from 'vitest';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('pause --repo holds that repository alone, and only resume --repo lifts it', async () => {
  const [user, other] = [await newUser({ name: 'example/held' }), await newUser()];
  expect(await user.json('pause', '--repo', 'Example/Held')).toMatchObject({ pauses: [{ repo: 'example/held' }] });

  const run = await user.api('POST', '/runs', { idempotency_key: 'while-paused', request: 'Add a note' });
  await other.seed();
  expect(await user.ok('resume')).toContain('There was no pause of the whole service');
  expect(user.sessions()).toEqual([]);

  expect(await other.ok('resume', '--repo', 'example/held')).toBe('Resumed example/held.\n');
  await user.reaches(`${run.id}:TASK-001`, (task) => task.jules);
});

test('a pause is dated to the minute in which it began, and not to one that is yet to come', async () => {
  const user = await newUser();
  const task = await user.seed();

  const { pauses } = await user.json('pause', '--repo', user.repo.name);

  const since = `since ${pauses[0].since.slice(0, 16)}Z`;
  const shown = await user.ok('status');
  expect(shown).toContain(task.split(':')[0]);
  expect(shown.match(/since \S+Z/g)).toEqual([since, since]);
});
