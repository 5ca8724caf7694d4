import { describe, expect, test } from 'vitest';
import { after, allReach, fails, latch, opensPull, patches, REPO, scene, UNREVIEWED } from '../../../support/scene.ts';

describe('runs', () => {
  test('each task starts from the merge of the one before; `next` goes past a failure, and `retry` starts afresh', async () => {
    const world = await scene();
    let tries = 0;
    const work = latch();
    const failsTwice = (session) => (tries++ > 1 ? opensPull()(session) : fails(session));
    const [first, second, third, fourth] = await world.startSequence(
      [after(work, opensPull()), failsTwice, opensPull(), opensPull()],
      UNREVIEWED,
    );
    const next = () => world.request('POST', `/v1/overrides/${REPO}/runs/${first.runId}/next`, {});
    await first.reaches('dispatched');
    expect(await next()).toMatchObject({ status: 409 });
    expect(await first.request('retry')).toMatchObject({ status: 409 });

    work.open();
    await second.reaches('failed');
    await world.idle();
    expect(second.session().commit).toBe(first.pull().merge.sha);
    expect(await first.run()).toMatchObject({ status: 'failed', tasks: [{}, {}, { status: 'planned' }, {}] });

    expect(await next()).toMatchObject({ status: 200, body: { id: 'TASK-003' } });
    await allReach([third, fourth], 'merged');
    await second.do('retry');
    await second.reaches('merged');
    expect((await first.run()).status).toBe('completed');
    expect(await next()).toMatchObject({ status: 409 });
    expect([first, second, third, fourth].map((task) => task.sessions().length)).toEqual([1, 3, 1, 1]);
  });

  test('a closed pull request fails the run, and carries on when it is reopened', async () => {
    const world = await scene();
    const task = await world.start({ skip_review: true });
    await task.reaches('pr_created');

    world.repo.close(task.pull().number);
    expect((await task.reaches('pr_closed')).next_command).toBe(`jules-agent retry ${task.id} --repo ${REPO}`);
    expect((await task.run()).status).toBe('failed');
    world.repo.reopen(task.pull().number);
    await world.call('POST', '/sync', {});

    expect((await task.run()).status).toBe('running');
  });

  test('`completed` starts the next task when no pull request was asked for, and the run reopens when one turns up', async () => {
    const world = await scene();
    const policy = { automation_mode: 'AUTOMATION_MODE_UNSPECIFIED', auto_merge: true };
    const [first, second] = await world.startSequence([patches, patches], policy);
    await second.reaches('completed');
    await world.idle();
    expect((await first.run()).status).toBe('completed');

    const reading = latch();
    world.around('pin', (real) => reading.then(() => real()));
    first.session().openPull({});
    first.session().complete();
    const { changes } = await world.call('POST', '/sync', {});

    expect(changes).toMatchObject([{ task_id: 'TASK-001', previous_status: 'completed', next_status: 'pr_created' }]);
    expect((await first.run()).status).toBe('running');
    reading.open();
    await first.reaches('merged');
    expect(second.sessions()).toHaveLength(1);
  });
});
