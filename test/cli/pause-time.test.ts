import { expect, test } from 'vitest';
import { usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();

test('a pause is dated to the minute in which it began, and not to one that is yet to come', async () => {
  const user = await newUser();
  const task = await user.seed();

  const { pauses } = await user.json('pause');

  const since = `since ${pauses[0].since.slice(0, 16)}Z`;
  const shown = await user.ok('status');
  expect(shown).toContain(task.split(':')[0]);
  expect(shown.match(/since \S+Z/g)).toEqual([since, since]);
});
