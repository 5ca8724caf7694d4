import { expect, test } from 'vitest';
import { never } from '../../support/scene.ts';
import { teamWorld } from '../../support/team.ts';

const LABEL = 'jules-agent';
const started = expect.stringMatching(/^Started/);

/** Has the schedule's look find each issue again, as any comment on it would. */
async function lookAgain(team, ...numbers) {
  team.world.skip(2000);
  for (const number of numbers) team.repo.comment(number, 'Any news?', 'stranger');
  await team.world.host.invoke('advance', { onlyTriggers: true });
  await team.drained();
}

test.each([
  { credential: 'a token', app: false, webhooks: true },
  { credential: 'an App', app: true, webhooks: false },
])('with $credential, the label skips an issue for good and says so once, until it is added again', async (options) => {
  const team = await teamWorld({ app: options.app, webhooks: options.webhooks });
  const { repo, world } = team;
  team.code = never;
  const issues = [
    ['Parent', { subIssues: [2] }],
    ['Child', { assignees: ['Maintainer'] }],
    [' child'],
    ["A colleague's", { assignees: ['colleague'] }],
    ["The operator's", { assignees: ['operator'] }],
  ].map(([title, fields]) => Object.assign(repo.openIssue({ title }), fields));
  const numbers = issues.map(({ number }) => number);
  const skipped = (cause) => expect.stringMatching(`^Nothing was started.*${cause}.*run --issue`);
  const expected = [
    [skipped('1 open sub-issue')],
    [started],
    [skipped('#2 has the same title')],
    [skipped('assigned to colleague')],
    [options.app ? skipped('assigned to operator') : started],
  ];

  for (const number of numbers) repo.label(number, LABEL);
  await team.eventually(() => numbers.every((number) => team.answers(number)[0]));
  await team.eventually(() => world.codingSessions().length === (options.app ? 1 : 2));
  repo.close(2);
  issues[3].assignees = [];
  await lookAgain(team, ...numbers);
  expect(numbers.map(team.answers)).toEqual(expected);

  repo.label(4, LABEL);
  expect(await team.eventually(() => team.answers(4)[1])).toEqual(started);
  expect(world.errors()).toEqual([]);
});

test('a task that was withdrawn starts anew when the label is added again, and not when its issue is reopened', async () => {
  const team = await teamWorld();
  const { repo, world } = team;
  team.code = never;
  await world.call('POST', '/pause', {});
  const { issue, id } = await team.labelIssue();
  repo.issue(issue).labels = [];
  expect((await world.reaches(id, 'cancelled')).reason).toContain(`lost the label ${LABEL}`);

  repo.label(issue, LABEL);
  const [, runId] = /^Started (\w+)/.exec(await team.eventually(() => team.answers(issue)[1]));
  expect(id).not.toContain(runId);
  repo.close(issue);
  await world.reaches(`${runId}:TASK-001`, 'cancelled');
  await world.call('POST', '/resume', {});
  repo.reopen(issue);
  await lookAgain(team, issue);

  expect(team.answers(issue)).toEqual([started, started]);
  expect((await world.call('GET', '/runs?all=true')).runs).toHaveLength(2);
  expect(world.codingSessions()).toEqual([]);
});
