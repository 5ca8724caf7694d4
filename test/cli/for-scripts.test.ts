import { expect, test } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { never } from '../support/scene.ts';
import { planOf, runOf, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();

/** `JSON.parse` refuses anything beside the one object. */
async function asJson(user, ...args) {
  const { code, stdout } = await user.cli(...args, '--json');
  return { code, ...JSON.parse(stdout) };
}

test('every command takes --json, unless it is a screen, a story or a protocol', () => {
  const withoutResult = ['dashboard', 'demo', 'mcp', 'playground', 'ui'];
  const { commands } = createProgram('1').program;

  const lacking = commands.filter(({ options }) => !options.some(({ long }) => long === '--json'));

  expect(lacking.map((command) => command.name()).filter((name) => !withoutResult.includes(name))).toEqual([]);
});

test('an error is one object too, with the same exit code', async () => {
  const user = await newUser();
  const error = (code, said) => ({ error: { code, message: expect.stringContaining(said) } });

  expect(await asJson(user, 'show', 'TASK-009')).toEqual({ code: 1, exit_code: 1, ...error('not_found', 'no task') });
  expect(await asJson(user, 'stauts')).toMatchObject({ code: 2, ...error('usage', 'Did you mean') });
  expect(await asJson(user, 'wait', '1', '--timeout', 'soon')).toMatchObject({ code: 2, ...error('usage', 'seconds') });
  expect(await asJson(user, 'cron', '--bogus')).toMatchObject({ code: 2, action: 'error', exit_code: 2 });
  expect(await user.cli('send', 'TASK-009', '--', '--json')).toMatchObject({ code: 1, stdout: '' });
});

test('a script takes a request to a merge, and finds the task again by its head or merge commit', async () => {
  const user = await newUser();
  user.writeHome('.jules-agent.toml', `review_lanes = ["correctness"]\n${user.settings}`);

  const { run } = await user.json('run', '--no-plan', '--no-confirm', 'Add a note');
  expect(Object.keys(run)).toEqual(Object.keys((await user.json('status')).runs[0]));
  const [task] = (await user.json('wait', run.id)).tasks;
  expect(task.status).toBe('review_passed');
  expect(await user.json('sync')).toMatchObject({ checked: 1 });
  const untilMerged = ['wait', run.id, '--until', 'merged'];
  expect(await asJson(user, ...untilMerged, '--timeout', '0.5')).toMatchObject({ code: 124, timed_out: true });
  const waiting = asJson(user, ...untilMerged);
  expect(await user.json('merge', task.id, '--squash')).toMatchObject({ task: { status: 'merged' } });
  expect(await waiting).toMatchObject({ code: 0, status: 'completed' });

  const shown = { run_id: run.id, id: task.id, timeline: expect.any(Array) };
  const { sha } = user.repo.pull(1).merge;
  expect(await user.json('show', '--commit', task.pull_request.head_sha.slice(0, 8).toUpperCase())).toMatchObject(
    shown,
  );
  expect(await user.json('show', '--commit', sha)).toMatchObject(shown);
  user.sandbox.fault({ service: 'github', path: /\/commits\/\w+\/pulls/, status: 404 });
  expect(await user.json('show', '--commit', sha)).toMatchObject(shown);
  expect(await asJson(user, 'show', '--commit', 'abcdef123')).toMatchObject({ code: 1, error: { code: 'not_found' } });
});

test('steering answers in JSON, and `wait` does not wait for a task whose dependency was cancelled', async () => {
  const user = await newUser();
  user.sandbox.jules.script = never;
  const id = await user.seed({}, planOf({ title: 'First' }, { title: 'Second' }));

  expect(await asJson(user, 'wait', id, '--timeout', '0')).toMatchObject({ code: 124, id: 'TASK-001' });
  expect(await user.json('send', id, 'Keep it short')).toMatchObject({ task: { id: 'TASK-001' } });
  expect(await user.json('cancel', id)).toMatchObject({ task: { status: 'cancelled' } });
  expect(await asJson(user, 'wait', runOf(id), '--until', 'merged')).toMatchObject({ code: 1, status: 'cancelled' });
  const { would_delete } = await user.json('delete', 'run', runOf(id), '--dry-run');
  expect(await user.json('delete', 'run', runOf(id), '--yes')).toEqual({ deleted: would_delete });
  expect(await user.json('run', '--dry-run', '--no-plan', 'Add a note')).toMatchObject({ tasks: [{}], sessions: 4 });
});

test('`show` finds a standalone review by its id, its pull request or its head', async () => {
  const user = await newUser();
  user.repo.openPull({ branch: 'feature', files: { 'a.js': 'export const a = 1;\n' } });
  const { id, commit } = await user.json('review', '--pr', '1', '--lanes', 'scanner', '--wait');

  for (const named of [[id], ['#1'], ['--commit', commit]])
    expect(await user.json('show', ...named)).toMatchObject({ id, task: null, result: { verdict: 'PASS' } });
  expect(await user.ok('show', '1')).toContain(`Review ${id} of ${commit.slice(0, 7)}: PASS`);
  expect((await user.cli('show', '2')).stderr).toContain('no review of a pull request');
});
