import { expect, test } from 'vitest';
import { oneFixRound } from '../../support/one-fix-round.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('inbox spans repositories from any folder, and show gives the findings round by round', async () => {
  const [web, api] = [await newUser(), await newUser()];
  web.sandbox.jules.script = oneFixRound(web.sandbox.jules);
  const merged = await web.seed({ auto_merge: true });
  const asking = await api.seed({ auto_plan_approval: false });
  const { plan } = await api.reaches(asking, 'awaiting_plan_approval');
  await web.reaches(merged, 'merged');

  const { stdout } = await web.start(['inbox', '--since', '2H'], { cwd: web.home }).done;

  expect(stdout).toMatch(
    /^Needs you \(1\)\n +\S+m +Plan to approve · example\/shop-2 .*Next: jules-agent approve .*Merged in the last 2h \(1\)\n.*shop-1#1.*Quota: /s,
  );
  expect(await web.json('inbox', '--repo', api.repo.name)).toMatchObject({
    needs_you: [{ id: asking, next_actions: [{ action: 'approve', about: plan.id }, { about: plan.id }] }],
    merged: [],
  });
  expect(await web.cli('inbox', '--since', '2026-02-30')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a span such as'),
  });
  expect(await web.ok('show', merged)).toMatch(
    /correctness: COMPLETED \(read \w{7}\).*Round 1: FAIL.*CI: .*Says nothing.*1 │ First version\..*Round 2: PASS.*the patch differs.*Receipt:/s,
  );
});
