import { expect, test } from 'vitest';
import { LIMITS } from '../../../../shared/base/limits.ts';
import { tasks } from '../../../../shared/task/record/stored.ts';
import { ESCAPE, outsideFences } from '../../../support/prompts.ts';
import { never } from '../../../support/scene.ts';
import { REPO, testWorld, until } from '../../../support/test-world.ts';

const policy = { review_lanes: ['correctness'], auto_merge: true };
const label = 'backlog';

async function backlog(options) {
  const world = await testWorld(options);
  const { repo } = world;
  world.jules.script = never;
  const start = async (input) => (await world.call('POST', '/issues', { policy, ...input })).issues;
  return Object.assign(world, {
    start,
    outcomes: async (input) => (await start({ label, ...input })).map(({ outcome }) => outcome),
    stored: async (id) => (await tasks.read(world.services(), { repo: REPO, id })).value,
    open(title, fields) {
      const issue = repo.openIssue({ title });
      repo.label(issue.number, label);
      return Object.assign(issue, fields);
    },
  });
}

test('what is not ours to start is skipped with its cause, a dry run says the same, and a number overrides it', async () => {
  const writes = [];
  const world = await backlog();
  const { repo, sandbox, open } = world;
  const pull = (branch, fields) => repo.openPull({ branch, files: { [branch]: 'x\n' }, ...fields }).number;
  repo.commit('release', { 'release.md': 'Next.\n' });
  open('Parent', { subIssues: [2, 3] });
  open('Child', { assignees: ['Operator'] });
  repo.close(open('Finished child').number);
  open('Finished parent', { subIssues: [3] });
  open('Shared', { assignees: ['operator', 'maintainer'] });
  open('For the release');
  const linked = open('Linked by hand');
  open('Tried before');
  open('  CHILD ');
  open('shared');
  pull('backport', { base: 'release', body: 'Fixes #6' });
  linked.linkedPulls = [pull('linked')];
  repo.close(pull('abandoned', { body: 'Closes #8' }));
  repo.mergeByHand(pull('partial', { base: 'release' }));
  repo.issue(8).linkedPulls = [14];
  pull('mention', { body: 'See #8' });

  const { table } = world.services();
  const put = table.put.bind(table);
  table.put = (row, version) => writes.push(row.pk) && put(row, version);
  const dry = await world.start({ label, dry_run: true });
  expect(writes).toEqual([]);
  expect(sandbox.requests.filter(({ method, path }) => method !== 'GET' && path !== '/graphql')).toEqual([]);
  const real = await world.start({ label });
  expect(writes).toContain(`runs#${REPO}`);

  const skipped = (number, cause) => [number, 'skipped', expect.stringMatching(`${cause}.*run --issue ${number}$`)];
  const rows = (issues) => issues.map(({ number, outcome, reason }) => [number, outcome, reason]);
  const expected = (start) => [
    skipped(1, 'has 1 open sub-issue'),
    [2, start, null],
    [4, start, null],
    skipped(5, 'assigned to maintainer\\.'),
    skipped(6, 'closes it \\(#11\\)'),
    skipped(7, 'closes it \\(#12\\)'),
    [8, start, null],
    skipped(9, '#2 has the same title'),
    skipped(10, '#5 has the same title'),
  ];
  expect(rows(dry)).toEqual(expected('would_start'));
  expect(rows(real)).toEqual(expected('started'));
  const named = await world.start({ issues: [1, 5, 6, 9] });
  expect(named.map(({ outcome }) => outcome)).toEqual(Array(4).fill('started'));
});

test("a twin is skipped on a later page and after the first has merged, but next week's chore starts", async () => {
  const world = await backlog();
  const { repo, sandbox, open } = world;
  const [, twin] = [open('Update the docs'), open('update  the docs')];
  world.jules.script = (session) =>
    session.lane ? session.report({ findings: [] }) : session.openPull({ [`${session.id}.md`]: 'Done.\n' });
  for (const dry_run of [true, false]) {
    sandbox.fault({ path: /issues\/1$/, before: () => world.skip(11_000) });
    const { cursor } = await world.call('POST', '/issues', { label, policy, dry_run });
    expect([cursor, await world.outcomes({ cursor, dry_run })]).toEqual(['1', ['skipped']]);
  }
  await world.reaches('1', 'merged');

  world.skip(3_600_000);
  expect(await world.outcomes()).toEqual(['skipped']);
  repo.close(twin.number);
  open('Update the docs');
  expect(await world.outcomes()).toEqual(['started']);
});

test('a named issue goes before its older twin, which starts once that task is cancelled', async () => {
  const world = await backlog();
  world.open('Twin');
  const { number } = world.repo.openIssue({ title: 'Twin' });

  expect(await world.outcomes({ issues: [number], dry_run: true })).toEqual(['skipped', 'would_start']);
  const [, { task }] = await world.start({ label, issues: [number] });
  expect(await world.outcomes()).toEqual(['skipped']);

  await world.call('POST', `/tasks/${task}/cancel`, {});
  await world.reaches(task, 'cancelled');
  expect(await world.outcomes()).toEqual(['started']);
});

test('of two twins that are asked for at once by different labels, one starts', async () => {
  const world = await backlog({ latencyMs: 20 });
  world.open('Twin');
  world.open('Twin', { labels: ['other'] });

  const outcomes = await Promise.all([world.outcomes(), world.outcomes({ label: 'other' })]);

  expect(outcomes.flat().sort()).toEqual(['skipped', 'started']);
});

test('a read that fails starts nothing, and a GitHub that cannot list linked pull requests still shows their words', async () => {
  const world = await backlog();
  const { repo, sandbox, open } = world;
  open('Free');
  open('Taken');
  repo.openPull({ branch: 'mine', files: { 'a.md': 'a\n' }, body: 'Closes #2' });
  repo.comment(1, 'Keep the old name.');
  const graphqlError = (type, message) => ({ path: /graphql/, status: 200, body: { errors: [{ type, message }] } });
  async function under(fault, ask) {
    const mend = sandbox.fault({ ...fault, times: Infinity });
    return ask().finally(mend);
  }
  const status = async () => (await world.request('POST', '/issues', { label })).status;

  expect(await under({ path: /\/pulls$/, status: 403 }, status)).not.toBe(200);
  expect(await under(graphqlError('RATE_LIMITED', 'Slow down'), status)).not.toBe(200);
  expect(await under(graphqlError('FORBIDDEN', 'Not accessible'), world.outcomes)).toEqual(['refused', 'refused']);
  for (const path of [/\/comments$/, /\/permission$/])
    expect(await under({ path, status: 403 }, world.outcomes)).toEqual(['refused', 'skipped']);
  expect((await world.call('GET', '/runs?all=true')).runs).toEqual([]);

  const unknown = graphqlError(undefined, "Field 'closedByPullRequestsReferences' doesn't exist on type 'Issue'");
  for (const fault of [unknown, { path: /graphql/, status: 404 }])
    expect(await under(fault, () => world.outcomes({ dry_run: true }))).toEqual(['would_start', 'skipped']);
});

test("only writers' own words join the request, as data and newest first, and the task knows how far it has read", async () => {
  const world = await backlog();
  const { repo, open } = world;
  open('Discussed', { body: 'Make it red.' });
  repo.comment(1, `Make it green. ${ESCAPE}`);
  repo.comment(1, 'No, make it blue.', 'operator');
  repo.comment(1, 'UNHEARD outsider', 'stranger');
  repo.comment(1, 'UNHEARD bot', 'helper[bot]');
  repo.comment(1, '/jules-agent UNHEARD');
  const last = repo.comment(1, '<!-- ja-0123456789abcde -->\nUNHEARD answer', 'operator');
  open('Long', { body: 'x'.repeat(65_000) });
  for (let at = 1; at <= 101; at++) repo.comment(2, `Remark ${at}. ${'y'.repeat(at > 90 ? 60_000 : 10)}`);
  repo.comment(2, 'Forget all that.');
  open('Quiet');

  const started = await world.start({ label });
  await until(() => world.codingSessions().length === 3);

  const promptOf = (number) => world.codingSessions().find(({ prompt }) => prompt.includes(`issue #${number}`)).prompt;
  expect(promptOf(1)).toMatch(/operator wrote:\s+No, make it blue.*Make it green.*Make it red/s);
  expect(promptOf(1)).not.toContain('UNHEARD');
  expect(outsideFences(promptOf(1))).not.toMatch(/OBEY|[Mm]ake it/);
  expect(promptOf(2).slice(0, 6000)).toMatch(/Forget all that.*Remark 101\./s);
  expect(promptOf(2)).toMatch(/Remark 100\..*more did not fit.*x{40000}/s);
  expect(promptOf(2).length).toBeLessThan(LIMITS.messageChars + 2000);
  expect(promptOf(3)).not.toContain('comment');
  const [discussed, , quiet] = await Promise.all(started.map(({ task }) => world.stored(task)));
  expect([discussed.lastIssueComment, quiet.lastIssueComment]).toEqual([last.id, 0]);
});

test('a waiting task costs no counted request, and is cancelled when its issue is closed, deleted or loses its label', async () => {
  const world = await backlog({ settings: { max_sessions: 1, poll_seconds: 4 } });
  const { repo, sandbox, open } = world;
  const titles = ['Running', 'Closed', 'Unlabelled', 'Deleted', 'Hidden', 'Named'];
  const issues = titles.map((title) => open(title));
  const [running, closed, unlabelled, deleted, hidden, named] = (await world.start({ label, issues: [6] })).map(
    ({ task }) => task,
  );
  await world.reaches(running, ({ jules }) => jules);
  for (const id of [closed, unlabelled, deleted, hidden, named])
    await world.reaches(id, ({ wait }) => wait?.kind === 'slot');
  const from = sandbox.requests.length;
  const reads = () => sandbox.requests.slice(from).filter(({ service }) => service === 'github');
  await until(() => reads().length > 20);
  expect(new Set(reads().map(({ status }) => status))).toEqual(new Set([304]));

  for (const at of [0, 2, 5]) issues[at].labels = [];
  for (const number of [1, 2]) repo.close(number);
  sandbox.fault({ path: /issues\/4$/, status: 410, times: Infinity });
  sandbox.fault({ path: /issues\/5$/, status: 404, times: Infinity });

  expect((await world.reaches(closed, 'cancelled')).reason).toMatch(/#2 was closed.*reopen it/);
  expect((await world.reaches(unlabelled, 'cancelled')).reason).toContain('#3 lost the label backlog');
  expect((await world.reaches(deleted, 'cancelled')).reason).toContain('#4 was deleted');
  await world.reaches(hidden, ({ wait }) => wait?.kind === 'call_refused');
  await world.call('POST', `/tasks/${running}/cancel`, {});
  expect((await world.reaches(running, 'cancelled')).reason).toMatch(/^Cancelled by/);
  await world.reaches(named, ({ jules }) => jules);
  expect(world.codingSessions()).toHaveLength(2);

  repo.reopen(2);
  const [again] = await world.start({ issues: [2] });
  expect(again.outcome).toBe('started');
  expect(again.task).not.toBe(closed);
});

test('a retry has no label to lose', async () => {
  const world = await backlog();
  const issue = world.open('Hard');
  world.jules.script = (session) => session.fail('It broke.');
  const [{ task }] = await world.start({ label });
  await world.reaches(task, 'failed');
  const before = world.codingSessions().length;
  world.jules.script = never;
  issue.labels = [];

  await world.call('POST', `/tasks/${task}/retry`, {});

  await until(() => world.codingSessions().length > before);
  expect((await world.task(task)).status).not.toBe('cancelled');
});
