import { expect, test } from 'vitest';
import { exceedsLimit } from '../../../cli/service/embedded.ts';
import { ROUTES } from '../../../shared/api/routes.ts';
import { RUNNER_ROUTES } from '../../../shared/api/runner-routes.ts';
import { never } from '../../support/scene.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test("a caller who may only steer another's host is refused every route that adds work, whatever the repository is called", () => {
  const refusedIn = (name) =>
    Object.keys(ROUTES).filter((route) => {
      const [method, pattern] = route.split(' ');
      const path = pattern.replace('{name}', name).replace(/\{\w+\}/g, 'x');
      return exceedsLimit({ method, path }, { limit: 'steer' });
    });

  for (const name of ['shop', 'tasks', 'runs', 'sync'])
    expect(refusedIn(name).map((route) => route.replace('/{owner}/{name}', ''))).toEqual([
      'POST /v1/repos/runs',
      'POST /v1/overrides/runs',
      'POST /v1/repos/issues',
      'POST /v1/overrides/issues',
      'POST /v1/repos/pulls',
      'POST /v1/overrides/pulls',
      'POST /v1/repos/runs/{run}/plan',
      'POST /v1/overrides/runs/{run}/plan',
      'POST /v1/repos/imports',
      'POST /v1/overrides/imports',
      'POST /v1/repos/reviews',
      'POST /v1/repos/unpushed-reviews',
      'POST /v1/overrides/state',
      ...Object.keys(RUNNER_ROUTES),
    ]);
});

test("an issue is not started with the keys of another shell's host", async () => {
  const user = await newUser({ ownHost: true });
  const otherShell = { env: { TYPESAFE_API_KEY: 'only-in-that-shell' } };
  user.sandbox.jules.script = never;
  const { number } = user.repo.openIssue({ title: 'Add a note' });
  await user.ok('run', '--no-confirm', 'Keep the host busy', otherShell);

  const { code, stderr } = await user.cli('run', '--issue', `${number}`);

  expect(stderr).toMatch(/in use with a different typesafe_api_key.*serve --stop/s);
  expect(code).toBe(1);
  expect(user.sessions()).toHaveLength(1);
});
