import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { byTitle } from '../../support/by-title.ts';
import { PYTHON_STATE, recreate, tasksOf } from '../../support/python-state.ts';
import { onePlan, usersOfOneWorld } from '../../support/user.ts';

// Seventeen tasks are live at once, so the workers' own polls are slowed and `sync` does the looking.
const newUser = usersOfOneWorld({ secondMs: 30_000, settings: { max_sessions: 50, poll_seconds: 2 } });

const kept = ({ run, id, title, jules, pull_request, review }) => ({
  id: `${run}:${id}`,
  title,
  session: jules?.session_id,
  pull: pull_request?.url,
  attempts: review?.attempts ?? [],
});

test('a state file comes in whole and once, starts nothing, and carries on at the old crontab line with no CI', async () => {
  const user = await newUser({ name: 'acme/shop' });
  user.repo.ci = undefined;
  user.install('codex');
  const state = JSON.parse(PYTHON_STATE);
  await recreate(user, state);
  const saved = `\ufeff\r\n${JSON.stringify(state, null, 2).replaceAll('\n', '\r\n')}\r\n\r\n`;
  const file = user.write('.jules-agent/state.json', saved);

  expect((await user.cli('status')).stderr).toContain('jules-agent import --state .jules-agent/state.json');
  expect(await user.ok('import', '--state', '.jules-agent/state.json')).toContain('Imported 18 runs');
  expect(await user.ok('import', '--state', file)).toContain('Imported 0 runs');
  const listed = await user.cli('status', '--all', '--json');
  expect(listed.stderr).toBe('');
  expect(tasksOf({ runs: JSON.parse(listed.stdout).runs.reverse() }).map(kept)).toEqual(tasksOf(state).map(kept));
  expect(user.sandbox.requests.filter(({ method }) => method !== 'GET')).toEqual([]);

  const crontab = ['cron', '--auto-merge', '--skip-review'];
  const imported = [...user.repo.pulls];
  const stillOpen = () => imported.filter(({ state }) => state === 'open').map(({ number }) => number);
  expect(stillOpen()).toEqual([1, 2, 3, 19, 20, 21, 22]);
  await user.ok(...crontab);
  // These two wait for a fix.
  expect(stillOpen()).toEqual([2, 22]);
  await user.reaches('run_20260302_002:TASK-001', (task) => task.jules);

  const sessionOf = (title) => user.sessions().find((session) => session.title === title);
  sessionOf('Step 22').push({ '22.md': 'Fixed.\n' });
  sessionOf('Step 22').complete();
  const passCiAndRun = async () => {
    for (const { head } of user.repo.pulls) user.repo.setCheck(head.sha, 'ci', 'success');
    await user.ok(...crontab);
  };
  await passCiAndRun();
  // A check has now reported on this one, so it is first tested together with what has merged.
  expect(stillOpen()).toEqual([2, 22]);
  expect(user.repo.read(sessionOf('Step 22').pull.head.sha, '21.md')).toBeDefined();
  // With CI a call merges one pull request, and that of Step 4 may go first.
  await passCiAndRun();
  await passCiAndRun();
  expect(stillOpen()).toEqual([2]);
  expect(sessionOf('Step 11').pull.state).toBe('merged');
  expect(user.laneSessions()).toEqual([]);
  expect(readFileSync(file, 'utf8')).toBe(saved);
});

test('`sync` prints what has changed since the last look', async () => {
  const user = await newUser();
  user.sandbox.jules.script = byTitle;
  const id = await user.seed({}, onePlan('Work on'));
  await user.ok('sync');
  user.sessions()[0].fail('Out of disk.');
  expect(await user.ok('sync')).toBe(`${id}: in_progress -> dispatching\nSynced 1 task, 1 changed.\n`);
});

test('a state file that is cut short imports nothing, and says where', async () => {
  const user = await newUser();
  const file = user.write('state.json', PYTHON_STATE.replaceAll('acme/shop', user.repo.name).slice(0, 9000));
  const { code, stderr } = await user.cli('import', '--state', file);
  expect([code, await user.runs()]).toEqual([1, []]);
  expect(stderr).toMatch(/state\.json is damaged, so nothing was imported:\n {2}line \d+, column \d+/);
});
