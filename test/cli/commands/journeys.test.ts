import { expect, test } from 'vitest';
import { byTitle } from '../../support/by-title.ts';
import { failure, planOf, runOf, taskIn, usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

test('`run`, `status`, `approve`, `send`, `wait`, `show` and `merge` take a sequential plan to its second task', async () => {
  const user = await newUser();
  user.install('codex');
  user.sandbox.jules.script = byTitle;
  user.answers.plan = planOf({ title: 'Ask and add', details: 'In notes/.' }, 'Work on the rest');
  user.write('jules-agent.toml', 'review_lanes = ["correctness"]\nauto_plan_approval = false\n');

  const dispatched = await user.ok('run', '--no-confirm', `Add\n\x1b[31mnotes ${'x'.repeat(100)}`);
  const [session] = user.sessions();
  const id = taskIn(dispatched);
  expect(dispatched).toContain(`Jules dispatch result(s): 1\n1. [success] [${session.id}] Ask and add\n`);
  expect(session.request).toMatchObject({ requirePlanApproval: true, automationMode: 'AUTO_CREATE_PR' });
  expect(session.prompt).toContain('In notes/.');

  expect(await user.ok('wait', 'TASK-001')).toContain(`Next: jules-agent approve ${id}`);
  expect((await user.ok('status')).split('\n')).toEqual([
    `Run: ${runOf(id)} [running] - Add notes ${'x'.repeat(87)}...`,
    `  TASK-001: [awaiting_plan_approval] Ask and add (https://jules.google.com/session/${session.id})`,
    '    The plan waits for approval.',
    `    Next: jules-agent approve ${id} --repo ${user.repo.name}`,
    '  TASK-002: [planned] Work on the rest',
    '    Waiting for TASK-001 to merge.',
    '',
  ]);
  await user.ok('approve', id);
  expect(await user.json('wait', id)).toMatchObject({ question: { text: 'Which database should I use?' } });
  expect(await user.cli('next', runOf(id))).toMatchObject(failure('is still awaiting_user_feedback'));
  await user.ok('send', id, '--', '-SQLite, please');
  expect(session.messages[0]).toContain('-SQLite, please');
  expect(await user.ok('wait', id)).toContain(`Next: jules-agent merge ${id}`);

  const listed = await user.ok('status', '--show-activities');
  expect(listed).toContain(`-> PR: ${session.pull.url}`);
  expect(listed.match(/^ {4}\d{4}-\S+Z /gm)).toHaveLength(session.activities.length);
  expect(await user.ok('show', '#1')).toMatch(
    /PASS\n[\s\S]*correctness: COMPLETED[\s\S]*Timeline:[\s\S]*\[review_passed\]/,
  );

  user.allowPushes();
  user.git('fetch');
  user.git('switch', session.pull.branch);
  expect(await user.cli('merge', '1', '--squash', '--delete-branch', '--pull')).toMatchObject({ code: 0, stderr: '' });
  expect(user.repo.at('main').parents).toHaveLength(1);
  expect(user.git('rev-parse', 'HEAD')).toBe(user.repo.head());
  expect(user.git('branch', '--all')).not.toContain(session.pull.branch);
  await user.reaches('TASK-002', 'in_progress');
});

test('`retry`, `next`, `cancel` and `delete` deal with a failed run, and `status` shows it while nothing else runs', async () => {
  const user = await newUser();
  user.sandbox.jules.script = byTitle;
  const id = await user.seed({}, planOf({ title: 'Fail first' }, { title: 'Work second' }, { title: 'Work third' }));
  const run = runOf(id);
  expect(await user.cli('wait', id)).toMatchObject({ code: 1, stdout: expect.stringContaining('out of disk') });
  const plain = await user.ok('status');
  for (const text of ['No planned or running runs', `Run: ${run} [failed]`, 'out of disk', `jules-agent retry ${id}`])
    expect(plain).toContain(text);
  expect(await user.json('status')).toEqual({ runs: [] });
  expect(await user.ok('status', '-a')).toContain(`Run: ${run} [failed]`);

  const noPull = ['--automation-mode', 'AUTOMATION_MODE_UNSPECIFIED'];
  const retried = await user.cli('retry', id, ...noPull);
  await user.reaches(id, 'failed');
  expect(retried.stdout).toMatch(new RegExp(`\\[(${user.sessions()[2].id}|${user.sessions()[3].id})\\] Fail first`));
  expect(await user.ok('next', run, ...noPull)).toMatch(/\[success\] \[\d+\] Work second/);
  expect(user.sessions().map(({ request }) => request.automationMode === 'AUTO_CREATE_PR')).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);

  expect(await user.ok('cancel', 'TASK-002')).toContain('[cancelled]');
  expect(user.sessions()[4].archived).toBe(true);
  await user.reaches('TASK-003', 'cancelled');

  expect(await user.ok('delete', 'run', run, '--dry-run')).toContain(`Would delete ${run} and its 3 tasks`);
  expect(await user.cli('delete', 'run', run)).toMatchObject(failure('--yes'));
  expect(await user.ok('rm', '-y', 'task', 'TASK-003')).toBe(`Deleted ${run}:TASK-003.\n`);
  await user.ok('delete', '--yes', 'run', run);
  expect(await user.runs()).toEqual([]);
});
