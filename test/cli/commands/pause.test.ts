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
