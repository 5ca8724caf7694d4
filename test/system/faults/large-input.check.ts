import { expect, onTestFinished, test } from 'vitest';
import { agreePlan } from '../../../local/sandbox/scripts.ts';
import { LIMITS } from '../../../shared/base/limits.ts';
import { machine, tableItems } from '../../support/machine.ts';
import { testWorld, until } from '../../support/test-world.ts';

const ITEM_BYTES = 400 * 1024;
const PAYLOAD_BYTES = 256 * 1024;
/** What a Lambda may answer with. */
const REPLY_BYTES = 6 * 2 ** 20;

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const sizeOf = (item) =>
  Object.entries(item).reduce((sum, [name, { S, N }]) => sum + Buffer.byteLength(name + (S ?? N)), 0);

async function measuredWorld() {
  let largestPayload = 0;
  let largestReply = 0;
  const world = await testWorld({
    onHistory({ state }) {
      largestPayload = Math.max(largestPayload, bytesOf(state ?? null));
    },
    async invoke(_name, _event, _context, real) {
      const reply = await real();
      largestReply = Math.max(largestReply, bytesOf(reply ?? null));
      return reply;
    },
  });
  async function expectToFitAws() {
    expect(Math.max(...(await tableItems(world)).map(sizeOf))).toBeLessThan(ITEM_BYTES);
    expect(largestPayload).toBeLessThan(PAYLOAD_BYTES);
    expect(largestReply).toBeLessThan(REPLY_BYTES);
    expect(world.errors()).toEqual([]);
  }
  return { world, expectToFitAws };
}

test('the longest request, in four-byte characters, and a 1 MB report of 1,000 findings get through to a merge', async () => {
  const { world, expectToFitAws } = await measuredWorld();
  const user = machine({ ...world, settings: { ...world.settings, review_lanes: ['correctness'] } });
  onTestFinished(user.remove);
  const request = '🛒'.repeat(LIMITS.requestChars);
  const lines = Array.from({ length: 1000 }, (_, at) => `const price${at} = lookUp(${at});`);
  const findings = lines.map((quote, at) => {
    const words = { title: `price${at} may be missing`, detail: `${at} `.padEnd(500, '語'), fix: 'x'.repeat(400) };
    return { file: 'prices.js', line: at + 1, severity: 'high', quote, ...words };
  });
  world.jules.script = async (session) => {
    if (session.lane) {
      await agreePlan(session);
      return session.report({ findings: world.laneSessions().length === 1 ? findings : [] });
    }
    session.openPull({ 'prices.js': lines.join('\n') }, { title: 'Prices' });
    session.complete();
    await session.nextMessage();
    session.push({ 'prices.js': 'export {};\n' });
  };

  const file = user.file('request.md', `${request}\n`);
  const ran = await user.cli('run', '--no-confirm', '--no-plan', '--auto-merge', '--file', file);
  expect(ran.exitCode, ran.all).toBe(0);
  // Reading a task of this size again and again would cost more than the work itself.
  await until(() => world.logs.some((line) => line.includes('"status":"waiting_human_review"')));
  // The next lane cannot be shown so many blockers, and its silence clears none that it did not see.
  await world.override('/tasks/TASK-001/review-pass');
  await until(() => world.repo.pulls[0]?.merge);
  await world.idle();
  const task = await world.task('TASK-001');

  const [coding] = world.codingSessions();
  expect(coding.prompt === request && task.prompt === request).toBe(true);
  expect(task.review.attempts.map(({ status }) => status)).toEqual(['changes_requested', 'inconclusive']);
  expect([...coding.messages[0]].length).toBeLessThanOrEqual(LIMITS.messageChars);
  expect(world.repo.comments(1)).toHaveLength(1);
  await expectToFitAws();
});

test('a run of the most tasks, in a body near its limit, is stored whole and listed', async () => {
  const { world, expectToFitAws } = await measuredWorld();
  world.jules.script = (session) => session.ask('Which one?');
  const details = '語'.repeat(30_000);
  const tasks = Array.from({ length: LIMITS.tasksPerRun }, (_, at) => ({ title: `Part ${at + 1}`, details }));

  const first = await world.run({}, { plan: { strategy: 'sequential_subtasks', tasks } });
  await world.reaches(first, 'awaiting_user_feedback');

  const { runs } = await world.call('GET', '/runs');
  expect(runs[0].tasks.map(({ title }) => title)).toEqual(tasks.map(({ title }) => title));
  expect((await world.task('TASK-050')).description === details).toBe(true);
  await expectToFitAws();
});
