import { expect, test } from 'vitest';
import { CREATE, latch, opensPull, scene, UNREVIEWED, until } from '../../support/scene.ts';

test('a delete that is refused holds no task', async () => {
  const world = await scene();
  const [answered, asked] = [latch(), latch()];
  world.sandbox.fault({
    ...CREATE,
    before() {
      asked.open();
      return answered;
    },
  });
  const [first, second] = await world.startSequence([opensPull(), opensPull()], UNREVIEWED);
  await asked;
  const { status } = await world.request('DELETE', `/tasks/${first.id}`);
  answered.open();

  expect(status).toBe(409);
  expect(await second.read()).toMatchObject({ status: 'planned', next_command: null });
  await until(() => second.session());
});
