import { expect, test } from 'vitest';
import { until, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld({ secondMs: 100 });

test('twelve labelled issues become twelve merges by one command, which can be repeated', async () => {
  const user = await newUser();
  const { repo } = user;
  user.sandbox.jules.script = (session) =>
    session.lane ? session.report({ findings: [] }) : session.openPull({ [`notes/${session.id}.md`]: 'Done.\n' });
  const issues = Array.from({ length: 12 }, (_, at) => repo.openIssue({ title: `Chore ${at + 1}` }));
  for (const { number } of issues) repo.label(number, 'Friday list');
  repo.openIssue({ title: 'Not for now' });
  const config = user.writeHome('lanes.toml', 'review_lanes = ["correctness"]\n');
  const command = ['--config', config, 'run', '--label', 'friday list', '--auto-merge', '--priority', '2'];

  expect(await user.ok(...command)).toMatch(/^#1 \[started\] Chore 1\n {3}run_\w+:TASK-001\n.*12 issues: 12 started/s);
  expect(await user.ok(...command, '--issue', '#1')).toMatch(/#1 \[known\] Chore 1.* 0 started/s);
  for (const issue of issues) await until(() => issue.state === 'closed');

  expect(repo.pulls.map(({ state }) => state)).toEqual(Array(12).fill('merged'));
  expect(user.sessions()).toHaveLength(12);
  expect(await user.ok('status', '--all')).toContain('] Chore 12');
  expect(await user.ok(...command)).toBe(`No open issue of ${repo.name} has the label friday list.\n`);
});

test('an issue that cannot be started is named with its cause, and holds no other up', async () => {
  const user = await newUser();
  const { repo } = user;
  repo.close(repo.openIssue({ title: 'Done' }).number);
  repo.openPull({ branch: 'other', files: { 'a.md': 'a\n' } });
  repo.openIssue({ title: 'Red \x1b[31malert' });

  const { code, stdout } = await user.cli('run', ...[3, 99, 1, 2, 3].flatMap((number) => ['--issue', `${number}`]));

  expect(code).toBe(1);
  expect(stdout).toMatch(
    /#1 \[refused.*closed.*#2 \[refused.*pull request.*#3 \[started.*#99 \[refused.*no such issue/s,
  );
  expect(stdout).not.toContain('\x1b');
  for (const args of [
    ['--issue', 'x'],
    ['--label', ' '],
    ['--issue', '3', 'And this'],
    ['--issue', '3', '--file', 'a'],
  ])
    expect((await user.cli('run', ...args)).code).toBe(2);
  expect(await user.runs()).toHaveLength(1);
});
