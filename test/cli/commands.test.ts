import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blocker, byTitle } from '../support/by-title.ts';
import { failure, onePlan, planOf, runOf, taskIn, until, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();

test('`run` in a clone reaches a merge with auto_merge and no further command, on a host that it starts', async () => {
  const user = await newUser({ ownHost: true });
  user.write('jules-agent.toml', 'auto_merge = true\n');
  const { code, stderr } = await user.cli('run', '--no-confirm', 'Add a note');
  expect(code).toBe(0);
  expect(stderr).toMatch(/the request is one task/);
  expect(stderr).toMatch(/Started the embedded host/);

  await until(() => user.repo.pulls[0]?.state === 'merged');
  expect(user.repo.read('main', `notes/${user.sessions()[0].id}.md`)).toBe('First version.\n');
  expect(user.laneSessions()).toHaveLength(3);
  await user.ok('serve', '--stop');
  expect(JSON.parse((await user.cli('serve', '--status', '--json')).stdout)).toMatchObject({ running: false });
});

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
  expect(retried.stdout).toContain(`[${user.sessions()[1].id}] Fail first`);
  await user.reaches(id, 'failed');
  expect(await user.ok('next', run, ...noPull)).toMatch(/\[success\] \[\d+\] Work second/);
  expect(user.sessions().map(({ request }) => request.automationMode === 'AUTO_CREATE_PR')).toEqual([
    true,
    false,
    false,
  ]);

  expect(await user.ok('cancel', 'TASK-002')).toContain('[cancelled]');
  expect(user.sessions()[2].archived).toBe(true);
  await user.reaches('TASK-003', 'cancelled');

  expect(await user.ok('delete', 'run', run, '--dry-run')).toContain(`Would delete ${run} and its 3 tasks`);
  expect(await user.cli('delete', 'run', run)).toMatchObject(failure('--yes'));
  expect(await user.ok('rm', '-y', 'task', 'TASK-003')).toBe(`Deleted ${run}:TASK-003.\n`);
  await user.ok('delete', '--yes', 'run', run);
  expect(await user.runs()).toEqual([]);
});

test('`merge` needs a pass, `review-pass` or skip_review, and its flags beat its settings', async () => {
  const user = await newUser();
  user.write('jules-agent.toml', 'merge_method = "rebase"\nmerge_pull = true\nmerge_delete_branch = true\n');
  user.allowPushes();
  const ids = [];
  for (const _ of [1, 2]) ids.push(await user.seed({ review_lanes: ['tool'] }));
  for (const id of ids) await user.reaches(id, 'reviewing');
  const methods = () =>
    user.sandbox.requests
      .filter(({ path }) => path.includes(`${user.repo.name}/pulls`))
      .flatMap(({ body }) => body?.merge_method ?? []);
  const before = user.git('rev-parse', 'HEAD');

  expect(await user.cli('merge', ids[0])).toMatchObject(failure('review-pass'));
  await user.ok('review-pass', ids[0]);
  await user.ok('merge', ids[0], '--merge', '--no-pull', '--no-delete-branch');
  expect(user.git('rev-parse', 'HEAD')).toBe(before);

  await user.ok('--config', user.write('skip.toml', 'skip_review = true\n'), 'merge', ids[1]);
  expect(methods()).toEqual(['merge', 'rebase']);
  expect(user.git('rev-parse', 'HEAD')).toBe(user.repo.head());
  expect(user.git('ls-remote', '--heads').match(/jules\/.*/g)).toEqual([user.sessions()[0].pull.branch]);
});

test('`cron` answers only what a flag or a setting allows, and --auto never merges', async () => {
  const user = await newUser();
  user.install('codex');
  user.sandbox.jules.script = byTitle;
  expect(await user.json('cron')).toMatchObject({ status: 'no_tasks', action: null, exit_code: 0 });
  user.write('jules-agent.toml', 'auto_plan_approval = false\n');
  const id = await user.seed({ auto_plan_approval: false }, planOf({ title: 'Ask first' }, { title: 'Work next' }));

  await user.reaches(id, (task) => task.plan);
  expect(await user.ok('cron')).toContain(`Next: jules-agent approve ${id}`);
  expect(await user.json('--auto-plan-approval', 'cron')).toMatchObject({
    action: 'feedback_provided',
    run_id: runOf(id),
    task_id: 'TASK-001',
    previous_status: 'awaiting_plan_approval',
    exit_code: 0,
  });
  await user.reaches(id, (task) => task.question);
  await user.ok('advance', '--auto', '--no-auto-feedback');
  expect(user.calls.map(({ phase }) => phase)).toEqual(['judge']);
  await user.ok('advance', '--auto-feedback');
  expect(user.sessions()[0].messages).toEqual([expect.stringContaining('Use SQLite.')]);

  await user.reaches(id, 'review_passed');
  expect(await user.json('cron', '--auto')).toMatchObject({ action: 'manual_merge_required' });
  user.write('jules-agent.toml', 'auto_merge = true\n');
  expect(await user.ok('advance')).toContain(`${id}: merged (review_passed -> merged)`);
  await user.reaches('TASK-002', 'in_progress');
});

test('`cron` with no backend on its PATH approves no plan unread by default', async () => {
  const user = await newUser();
  await user.reaches(await user.seed({ auto_plan_approval: false }), (task) => task.plan);
  expect(await user.json('cron')).toMatchObject({ action: 'skipped', status: 'awaiting_plan_approval' });
  expect(user.sessions()[0].approvals).toBe(0);
});

test('`advance --watch` keeps answering until the replies are used up, and `status --watch` follows', async () => {
  const user = await newUser();
  user.install('codex');
  user.sandbox.jules.script = byTitle;
  user.write('jules-agent.toml', 'auto_feedback = true\n');
  const [advancing, watching] = [user.start(['advance', '--watch']), user.start(['status', '--watch'])];
  await until(() => watching.stdout.includes('No planned or running runs'));
  await user.seed({}, onePlan('Nag for ever'));

  await until(() => advancing.stdout.includes('used up') && watching.stdout.includes('used up'));
  expect(user.sessions()[0].messages).toHaveLength(3);
  expect(watching.stdout).not.toContain('\x1b');
});

test('`run` reads a long request from standard input or a file, and starts from the branch that is checked out', async () => {
  const user = await newUser();
  user.sandbox.jules.script = byTitle;
  user.repo.commit('develop', { 'b.md': 'B\n' });
  user.git('fetch');
  user.git('switch', 'develop');
  user.write('jules-agent.toml', 'auto_plan_approval = false\nautomation_mode = "AUTOMATION_MODE_UNSPECIFIED"\n');
  const request = `Work on "this" $(and) \`that\`\n\n${'Détail. '.repeat(2000).trim()}`;
  const file = user.write('request.md', `\ufeff${request.replaceAll('\n', '\r\n')}\r\n`);

  await user.ok('run', '-', '--no-confirm', { input: request });
  await user.ok(
    '--file',
    file,
    '--no-confirm',
    '--base=main',
    '--auto-plan-approval',
    '--automation-mode=AUTO_CREATE_PR',
  );
  const [piped, filed] = user.sessions();
  expect(piped.prompt).toContain(request);
  expect(filed.prompt).toBe(piped.prompt);
  expect([piped.branch, piped.request.requirePlanApproval, piped.request.automationMode === 'AUTO_CREATE_PR']).toEqual([
    'develop',
    true,
    false,
  ]);
  expect([filed.branch, Boolean(filed.request.requirePlanApproval), filed.request.automationMode]).toEqual([
    'main',
    false,
    'AUTO_CREATE_PR',
  ]);
  expect(await user.cli('show', 'TASK-001')).toMatchObject(failure('ambiguous'));

  const piping = user.start(['status']);
  piping.child.stdout.destroy();
  expect(await piping.done).toMatchObject({ code: 0, stderr: '' });
});

test('`review --pr --wait` exits with the verdict only once the comment is on the pull request', async () => {
  const user = await newUser();
  user.repo.openPull({ branch: 'feature', files: { 'a.md': 'A bug.\n' } });
  user.sandbox.jules.script = (session) => session.report({ findings: [blocker(session, 'a.md')] });
  const late = ({ body }) => body.body.includes('Says nothing');
  user.sandbox.fault({ service: 'github', path: /\/comments/, when: (call) => call.body && late(call), delayMs: 1000 });

  const { code, stdout } = await user.cli('review', '--pr', '1', '--lanes', 'correctness', '--wait', '--json');
  expect(user.repo.comments(1)).toMatchObject([{ body: expect.stringContaining('Says nothing') }]);
  expect([code, JSON.parse(stdout).verdict]).toEqual([3, 'FAIL']);
});

test('`--version` and `help` answer with no repository, key or host', async () => {
  const user = await newUser();
  const bare = {
    cwd: user.home,
    env: { JULES_API_KEY: '', GITHUB_TOKEN: '', JULES_AGENT_HOME: join(user.home, 'none') },
  };
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await user.ok('--version', bare)).toBe(`${version}\n`);
  expect(await user.ok('help', 'merge', bare)).toMatch(/--delete-branch[\s\S]*Examples:\n {2}jules-agent merge/);
  expect(await user.cli('status', bare)).toMatchObject(failure('--repo OWNER/NAME'));
});
