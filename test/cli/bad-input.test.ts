import { expect, test } from 'vitest';
import { byTitle } from '../support/by-title.ts';
import { never } from '../support/scene.ts';
import { onePlan, usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();
const RUN = ['run', '--no-confirm', 'Add a note'];

/** One error that says this, and no stack trace. */
async function refuses(command, said, code = 1) {
  const result = await command;
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(said) });
  expect(result.stderr.match(/^error: /gm)).toHaveLength(1);
  expect(result.stderr).not.toMatch(/^\s+at /m);
}

test('a missing or refused key is named, and nothing starts', async () => {
  const user = await newUser({ ownHost: true });
  const keyless = { env: { JULES_API_KEY: '', GITHUB_TOKEN: '' } };
  await refuses(user.cli(...RUN, keyless), /No agent is chosen.*--agent/);
  await refuses(user.cli(...RUN, '--agent', 'jules', keyless), /JULES_API_KEY/);
  await refuses(user.cli(...RUN, { env: { JULES_API_KEY: 'a-revoked-key' } }), /JULES_API_KEY/);
  await refuses(user.cli(...RUN, { env: { GITHUB_TOKEN: 'a-revoked-token' } }), /GITHUB_TOKEN/);
  expect(await user.json('status', '--all')).toEqual({ runs: [] });
  expect(user.sessions()).toEqual([]);
});

test('a repository that Jules cannot see, or a branch that GitHub lacks, is refused before planning', async () => {
  const user = await newUser();
  user.install('codex');
  user.repo.connectedToJules = false;
  await refuses(user.cli(...RUN), /Jules.*example\/shop.*jules\.google/);
  user.repo.connectedToJules = true;
  user.git('switch', '-c', 'unpushed');
  await refuses(user.cli(...RUN), /unpushed.*(push|--base)/i);
  expect([user.calls, await user.runs()]).toEqual([[], []]);
});

test('a create that Jules rejects prints failure with its cause, and the request is kept for `retry`', async () => {
  const user = await newUser();
  const body = { error: { code: 400, message: 'The prompt is invalid.', status: 'INVALID_ARGUMENT' } };
  user.sandbox.fault({ method: 'POST', path: /\/sessions$/, status: 400, body });
  const said = /1\. \[failure\] Add a note\n.*The prompt is invalid.*\n.*jules-agent retry/;
  expect(await user.cli(...RUN)).toMatchObject({ code: 1, stdout: expect.stringMatching(said) });
  expect(await user.ok('retry', 'TASK-001')).toContain('[success]');
});

test('an id that is unknown or left out, and a wrong command line, say what to do', async () => {
  const user = await newUser();
  await refuses(user.cli('approve', 'TASK-009'), /no task TASK-009.*status --all/);
  await refuses(user.cli('next', 'run_20260101_001'), /no run run_20260101_001.*status --all/);
  await refuses(user.cli('import', '123'), /no session 123/);
  await refuses(user.cli('merge'), /Name the task.*no terminal/);
  await refuses(user.cli('Add a note'), /--no-confirm/);
  await refuses(user.cli('stauts'), /Did you mean "status"/, 2);
  await refuses(user.cli('cron', '--auto-mege'), /--auto-merge/, 2);
  await refuses(user.cli(), /dashboard needs a terminal/, 2);
});

test('a bad settings file is an error that names it, and an unknown key a warning', async () => {
  const user = await newUser();
  await refuses(user.cli('status', '--config', 'missing.toml'), /missing\.toml/);
  user.write('jules-agent.toml', 'tool = "claude"\nauto_merge = \n');
  await refuses(user.cli('status'), /jules-agent\.toml.*line 2/);
  user.write('jules-agent.toml', 'merge_method = "fast"\n');
  await refuses(user.cli('status'), /jules-agent\.toml.*"merge_method".*squash/);
  user.write('jules-agent.toml', 'auto_merg = true\n');
  expect(await user.cli('status')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Did you mean "auto_merge"'),
  });
});

test('a planner that is missing, fails, prints nonsense or hangs gives its command and output, and makes no run', async () => {
  const user = await newUser();
  await refuses(user.cli(...RUN, '--tool', 'gemini'), /gemini was not found.\nCommand: gemini/);
  user.install('codex');
  user.answers.plan = { stdout: 'Starting', stderr: 'Not signed in', code: 3 };
  await refuses(user.cli(...RUN), /code 3.\nCommand: codex exec.*\nstdout: Starting\nstderr: Not signed in/);
  user.answers.plan = { stdout: 'I would rather not.' };
  await refuses(user.cli(...RUN), /Command: codex exec.*\nstdout: I would rather not/);
  user.answers.plan = never;
  user.write('jules-agent.toml', 'tool_timeout_seconds = 0.3\n');
  await refuses(user.cli(...RUN), /did not finish in 0.3 s.\nCommand: codex[\s\S]*tool_timeout_seconds/);
  expect(await user.runs()).toEqual([]);
});

test('a backend that fails in `cron` leaves its task as it was, and the other tasks are served', async () => {
  const user = await newUser();
  user.install('codex');
  user.sandbox.jules.script = byTitle;
  const ids = [await user.seed({}, onePlan('Ask one')), await user.seed({}, onePlan('Ask two'))];
  const [before] = await Promise.all(ids.map((id) => user.reaches(id, (task) => task.question)));
  const { reply } = user.answers;
  user.answers.reply = ({ prompt }) => (prompt.includes('Ask one') ? { stdout: 'Hmm.' } : reply);

  const said = /Command: codex exec.*\n\s*stdout: Hmm/;
  expect(await user.cli('cron', '--auto')).toMatchObject({ code: 1, stderr: expect.stringMatching(said) });
  expect(await user.task(ids[0])).toMatchObject({ status: before.status, question: before.question });
  expect(user.sessions().map(({ messages }) => messages.length)).toEqual([0, 1]);
});

test('a reviewer that fails leaves its task as it was, pass and all', async () => {
  const user = await newUser();
  user.install('claude');
  const id = await user.seed();
  const before = await user.reaches(id, ({ status, review }) => status === 'review_passed' && review.sticky_comment_id);
  user.answers.review = { stdout: '', stderr: 'Overloaded', code: 1 };
  await refuses(user.cli('review', id, '--tool', 'claude'), /Command: claude[\s\S]*Overloaded/);

  const { status, review, policy, updated_at } = before;
  expect(await user.task(id)).toMatchObject({ status, review, policy, updated_at, attempts: 0 });
});
