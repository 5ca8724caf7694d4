import { expect, test } from 'vitest';
import { defaultJobScript, noteOf } from '../../local/sandbox/agent/agent.ts';
import { agentWorld } from '../support/agent-world.ts';
import { oneFixRound } from '../support/one-fix-round.ts';
import { testWorld } from '../support/test-world.ts';

/** Takes a plan of two tasks to its merges, where the first needs one fix. */
async function expectTwoMerges(world) {
  const plan = { strategy: 'sequential_subtasks', tasks: [{ title: 'First' }, { title: 'Second' }] };
  const first = await world.run({ auto_merge: true, review_lanes: undefined }, { plan });
  await world.reaches(first, ({ attempts }) => attempts === 1);
  await world.reaches(first, 'merged');
  const second = await world.reaches(first.replace('TASK-001', 'TASK-002'), 'merged');
  await world.idle();

  const task = await world.task(first);
  expect(task.review.attempts.map(({ status }) => status)).toEqual(['changes_requested', 'pass']);
  expect(world.repo.pulls.map(({ merge }) => merge.head)).toEqual([
    task.review.passed_head_sha,
    second.review.passed_head_sha,
  ]);
  expect(world.repo.comments(1)).toHaveLength(1);
  expect(world.errors()).toEqual([]);
}

test('on the runner, a request becomes two merged pull requests, one after a fix, with no webhook and no Jules', async () => {
  const world = await agentWorld();
  const { agent, requests } = world.sandbox;
  agent.script = (job) => {
    const finding = { file: noteOf(agent.jobs[0]), line: 1, severity: 'high', title: 'Empty', quote: 'First version.' };
    const isBuggy = job.lane === 'correctness' && job.read(finding.file) === `${finding.quote}\n`;
    return isBuggy ? job.report({ findings: [finding] }) : defaultJobScript(job);
  };

  await expectTwoMerges(world);

  expect(world.repo.read('main', noteOf(agent.jobs[0]))).toBe('Revision 1.\n');
  // Three lanes for each pull request, and one follow-up for the fix.
  expect(agent.jobs.map(({ kind }) => kind[0]).join('')).toBe('crrrcrcrrr');
  expect(requests.filter(({ service }) => service === 'jules')).toEqual([]);
});

test('so it does with Jules', async () => {
  const world = await testWorld({ settings: { poll_seconds: 4 } });
  world.jules.script = oneFixRound(world.jules);

  await expectTwoMerges(world);

  expect(world.codingSessions().map(({ messages }) => messages.length)).toEqual([1, 0]);
  expect(world.laneSessions()).toHaveLength(7);
});
