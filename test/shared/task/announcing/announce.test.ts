import { expect, test } from 'vitest';
import { notificationChannel, reply } from '../../../support/loopback.ts';
import { after, allReach, opensPull, scene, UNREVIEWED, until } from '../../../support/scene.ts';

test('one message goes out when a task needs a person, fails or merges, with the command that moves it on', async () => {
  const { keys, about } = await notificationChannel();
  const world = await scene({ keys });
  const code = (session) => after(session.ask('Which colour, <!channel>?'), opensPull())(session);
  const task = await world.start({ code });
  const failing = await world.start({ code: (session) => session.fail('No disk left.') });

  await until(() => about(task).length && about(failing).length);
  await world.stopHost();
  await world.startHost();
  await task.repeats('poll');
  await task.send('Red');
  await until(() => about(task).length === 2);
  await task.repeats('merge-gate');
  await task.do('merge');
  await world.idle();

  expect(about(task)).toEqual([
    expect.stringMatching(`needs you[^]*Which colour, &lt;!channel&gt;[^]*jules-agent send ${task.id}`),
    expect.stringMatching(
      `needs you[^]*jules-agent merge ${task.id} --commit ${task.pull().head.sha} --repo example/shop\n${task.pull().url}`,
    ),
    expect.stringContaining('is merged'),
  ]);
  expect(about(failing)).toEqual([
    expect.stringMatching(`has failed[^]*No disk left[^]*jules-agent retry ${failing.id}`),
  ]);
});

test('a webhook that fails holds nothing up, and the timeline says so without its URL', async () => {
  const { keys } = await notificationChannel(() => reply(500));
  const world = await scene({ keys });

  const tasks = await world.startSequence([opensPull(), opensPull()], UNREVIEWED);

  await allReach(tasks, 'merged');
  const timeline = JSON.stringify(await tasks[0].timeline());
  expect(timeline).toContain('A notification failed.');
  expect(timeline + world.logs.join()).not.toContain(keys.notify_url);
});
