import { expect, test } from 'vitest';
import { reply, serve } from '../../../support/loopback.ts';
import { anthropicSays } from '../../../support/model-replies.ts';
import { never, scene, until } from '../../../support/scene.ts';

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
