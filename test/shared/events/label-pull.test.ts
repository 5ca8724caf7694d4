import { expect, test } from 'vitest';
import { latch } from '../../support/scene.ts';
import { teamWorld } from '../../support/team.ts';
import { REPO } from '../../support/test-world.ts';

const LABEL = 'jules-agent';
const policy = { agent: 'simulated', review_lanes: ['correctness'], auto_merge: true };
const settings = ({ agent }) => ({ ...agent.settings, poll_seconds: 2, triggers: { repositories: [REPO], policy } });
const open = (repo, branch, more) =>
  repo.openPull({ branch, files: { [`${repo.issues.length}.md`]: 'New.\n' }, author: 'renovate[bot]', ...more });
const runsOf = async ({ world }) => (await world.call('GET', '/runs?all=true')).runs;
const taskStarted = async (team, number, place = 0) =>
  `${/^Started (\w+)/.exec(await team.eventually(() => team.answers(number)[place]))[1]}:TASK-001`;

/** Has the schedule's look find the pull request again. */
async function lookAgain(team, number) {
  team.world.skip(2000);
  team.repo.comment(number, 'Any news?', 'stranger');
  await team.world.host.invoke('advance', { onlyTriggers: true });
  await team.drained();
}

test.each([true, false])("only a writer's label lands a pull request, with webhooks %s", async (webhooks) => {
  const team = await teamWorld({ webhooks, settings });
  const { repo, world } = team;
  const [wanted, fork, byOutsider, byBot] = ['a', 'stranger:b', 'c', 'd'].map((branch) => open(repo, branch));
  world.skip(2000);

  repo.label(byOutsider.number, LABEL, 'stranger');
  repo.label(byBot.number, LABEL, 'renovate[bot]');
  repo.label(fork.number, LABEL);
  repo.label(wanted.number, 'Jules-Agent');
  const { task } = await world.call('POST', '/pulls', { pull_request: wanted.number, policy });
  expect(await taskStarted(team, wanted.number)).toBe(task);
  await world.reaches(task, 'merged');
  await team.eventually(() => team.answers(fork.number)[0]);
  await lookAgain(team, fork.number);

  expect([wanted, fork, byOutsider, byBot].map(({ number }) => team.answers(number))).toEqual([
    [expect.stringMatching(/^Started/)],
    [expect.stringMatching(/^Nothing was started. Its branch is a fork's/)],
    [],
    [],
  ]);
  expect(await runsOf(team)).toHaveLength(1);
  expect(world.errors()).toEqual([]);
});

test('taking the label off cancels the task, and only adding it again starts another', async () => {
  const team = await teamWorld({ settings });
  const { repo, world, sandbox } = team;
  const goOn = latch();
  sandbox.agent.delay = () => goOn;
  const { number } = open(repo, 'theirs');

  repo.label(number, LABEL);
  const first = await taskStarted(team, number);
  repo.unlabel(number, LABEL);
  expect((await world.reaches(first, 'cancelled')).reason).toContain(`the removal of the label ${LABEL}`);

  repo.label(number, LABEL);
  const second = await taskStarted(team, number, 1);
  expect(await team.say(number, 'cancel')).toContain(second);
  await world.reaches(second, 'cancelled');
  goOn.open();
  await lookAgain(team, number);

  expect(await runsOf(team)).toHaveLength(2);
  expect(repo.pull(number).state).toBe('open');
});

test("a look starts nothing that an outsider has retargeted since the label, and minds no bot's new title", async () => {
  const team = await teamWorld({ webhooks: false, settings });
  const { repo, world } = team;
  repo.commit('release', { 'r.md': 'R.\n' });
  const [moved, renamed] = [open(repo, 'a', { author: 'stranger' }), open(repo, 'b')];
  await team.drained();
  await world.stopHost();
  world.skip(2000);
  for (const { number } of [moved, renamed]) repo.label(number, LABEL);
  repo.retarget(moved.number, 'release', 'stranger');
  repo.editIssue(renamed.number, { title: 'Update a to 1.3' }, 'renovate[bot]');
  await world.startHost();

  expect(await team.eventually(() => team.answers(moved.number)[0])).toContain('without write access has edited');
  await world.reaches(await taskStarted(team, renamed.number), 'merged');
  expect(await runsOf(team)).toHaveLength(1);
});

test('a cancelled task is not started again by a label whose event GitHub listed late', async () => {
  const team = await teamWorld({ settings });
  const { repo, world, sandbox } = team;
  sandbox.agent.delay = (job) => job.ended;
  const { number } = open(repo, 'theirs');
  await team.drained();
  world.skip(2000);
  repo.label(number, LABEL);
  const late = repo.issueEvents.splice(0);
  const id = await taskStarted(team, number);
  await team.say(number, 'cancel');
  await world.reaches(id, 'cancelled');

  repo.issueEvents.push(...late);
  await lookAgain(team, number);
  expect(await runsOf(team)).toHaveLength(1);
});

test("an outsider's new base counts before the label's webhook has arrived", async () => {
  const team = await teamWorld({ settings });
  const { repo } = team;
  repo.commit('release', { 'r.md': 'R.\n' });
  const { number } = open(repo, 'theirs', { author: 'stranger' });
  repo.label(number, LABEL);
  repo.retarget(number, 'release', 'stranger');

  expect(await team.eventually(() => team.answers(number)[0])).toContain('without write access has edited');
});

test('a label on a closed pull request is answered', async () => {
  const team = await teamWorld({ settings });
  const { number } = open(team.repo, 'theirs');
  team.repo.close(number);
  team.repo.label(number, LABEL);

  expect(await team.eventually(() => team.answers(number)[0])).toContain('It is closed. Reopen it first.');
});
