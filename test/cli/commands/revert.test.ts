import { expect, test } from 'vitest';
import { afterEachMerge, brokeBase } from '../../support/red-base.ts';
import { failure, hasTerminal, KEY, planOf, runOf, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });
const TWO_TASKS = planOf({ title: 'Add a note' }, { title: 'Build on it' });

async function afterBreakingTheBase(plan?) {
  const user = await newUser();
  afterEachMerge(user.repo, 'failure');
  const id = await user.seed({ auto_merge: true }, plan);
  await user.reaches(id, brokeBase);
  return { user, id, inbox: () => user.ok('inbox', '--repo', user.repo.name) };
}

test('a merge that broke the base needs you everywhere, until its revert has merged', async () => {
  const { user, id, inbox } = await afterBreakingTheBase(TWO_TASKS);
  expect(await inbox()).toMatch(/^Needs you \(1\)\n.*Broke the base .*Add a note\n.*is red since: ci\./);
  expect(await user.ok('status')).toMatch(/\[merged\].*\n.*is red since.*\n.*Next: .*\n.*\n.*to pass the base's CI/);
  expect(await user.ok('wait', runOf(id), '--timeout', '10')).toContain('is red since');
  expect(await user.cli('wait', runOf(id), '--until', 'merged', '--timeout', '0')).toMatchObject({ code: 124 });

  const printed = /jules-agent (revert .*)/.exec(await user.ok('show', id))[1].split(' ');
  expect(await user.ok(...printed)).toContain(user.repo.pull(2).url);
  const { url } = user.repo.pull(2);
  expect(await user.json('revert', '1')).toMatchObject({ url, task: { wait: { kind: 'reverting' } } });
  expect(user.repo.pulls).toHaveLength(2);
  expect(await inbox()).toMatch(/^Needs you \(1\)\n.*Revert to merge/);
  expect(await user.ok('show', id)).toContain(`Revert: ${url}\n`);

  user.repo.mergeByHand(2);
  await user.reaches(id, ({ wait }) => wait === null);
  expect(await inbox()).toMatch(/^Nothing needs you.*Merged .*It was reverted in #2/s);
});

test('`status` and `cron` name a run whose last merge broke the base', async () => {
  const { user } = await afterBreakingTheBase();

  expect.soft(await user.ok('status')).toContain('is red since');
  expect.soft(await user.ok('cron')).toContain('is red since');
});

test('`release` says what broke the base, and starts the tasks that waited', async () => {
  const { user, id } = await afterBreakingTheBase(TWO_TASKS);
  const { pull_request } = await user.task(id);
  // A command that was printed for a comment on the pull request must not lift this hold.
  expect(await user.cli('release', id, '--commit', pull_request.head_sha)).toMatchObject(failure('it is merged'));

  expect(await user.ok('release', id)).toMatch(
    /is red since: ci\..*depend on it start.*went on without the base's CI/s,
  );

  await user.reaches(`${runOf(id)}:TASK-002`, ({ status }) => status !== 'planned');
});

test.runIf(hasTerminal)("the dashboard offers a revert, asks first, and logs the pull request's address", async () => {
  const { user } = await afterBreakingTheBase();
  const dashboard = user.terminal(['dashboard', '--repo', user.repo.name]);
  await dashboard.on(/Broke the base.*R release U revert/, 'U');
  await dashboard.on('Revert #1?');
  expect(user.repo.pulls).toHaveLength(1);

  await dashboard.on('Nothing changes until you merge', 'y');

  await dashboard.on('/pull/2');
  await dashboard.on('Broke the base -> Revert to merge', 'q');
  expect(await dashboard.done).toMatchObject({ code: 0 });
});

test.runIf(hasTerminal)('`revert` picks among merged tasks, and the receipt says that no CI ran', async () => {
  const user = await newUser();
  user.repo.ci = undefined;
  const id = await user.seed();
  await user.reaches(id, 'review_passed');
  expect(await user.cli('revert', id)).toMatchObject(failure('has merged nothing to revert'));
  expect(await user.cli('revert')).toMatchObject(failure('Name the task to revert'));
  await user.ok('merge', id);
  await user.seed({ auto_plan_approval: false });

  const picker = user.terminal(['revert']);
  await picker.on('Which task to revert', KEY.enter);

  expect(await picker.done).toMatchObject({ code: 0, stdout: expect.stringContaining(`To undo ${id}`) });
  expect(await user.ok('show', id)).toMatch(/Receipt:.*\n {2}No CI .*\n {2}Revert: http/s);
});

test("no command waits for the base's CI after a merge", async () => {
  const user = await newUser();
  afterEachMerge(user.repo, 'pending');
  const first = await user.seed();
  await user.reaches(first, 'review_passed');
  await user.ok('merge', first, '--pull');
  expect(user.git('rev-parse', 'HEAD')).toBe(user.repo.head());
  const second = await user.seed();
  await user.reaches(second, 'review_passed');

  expect(await user.json('cron', '--auto-merge')).toMatchObject({ action: 'merged' });
  for (const name of [second, runOf(second)]) await user.ok('wait', name, '--until', 'merged', '--timeout', '10');
  await user.ok('logs', second, '--follow');
  expect(await user.ok('advance')).toBe('Nothing to advance.\n');

  // It was being watched all along.
  user.repo.setCheck(user.repo.at('main').parents[0].sha, 'ci', 'success');
  user.repo.setCheck(user.repo.head(), 'ci', 'failure');
  await user.reaches(second, brokeBase);
});
