import { expect, test } from 'vitest';
import { DAY } from '../../../shared/base/time.ts';
import { never } from '../../support/scene.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ settings: { daily_sessions: 5 } });

test('run says when a task should start, by its priority, and quota shows where the day went', async () => {
  const user = await newUser();
  user.sandbox.jules.script = never;
  const run = (...args) => user.ok('run', '--no-plan', '--no-confirm', ...args);
  await run('First');

  expect(await run('Second')).toMatch(
    /\[queued\].*it needs 4 sessions, and daily_sessions is 5\. It should start at about 20/s,
  );
  await run('Urgent', '--priority', '3');

  const quota = await user.json('quota');
  const [first, urgent, second] = quota.tasks;
  expect(quota).toMatchObject({ limit: 5, used: 1, reserved: 3, left: 1 });
  expect(Date.parse(quota.next_free_at) - Date.parse(quota.session_times[0])).toBe(DAY);
  expect(first).toMatchObject({ repo: 'example/shop-1', sessions: 1 });
  expect((await user.task(urgent.id)).title).toBe('Urgent');
  expect(Date.parse(second.starts_at) - Date.parse(urgent.starts_at)).toBe(DAY);
  const outsideAnyClone = await user.start(['quota'], { cwd: user.home }).done;
  expect(outsideAnyClone.stdout).toMatch(
    /^1 of 5 sessions used in the last 24 hours, 3 reserved, 1 left\.\nThe next comes back at .*\n.*: 1 used, 3 reserved\n.*waits until/,
  );
  expect(await user.cli('run', 'Third', '--priority', 'high')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a whole number'),
  });
});
