import { expect, test } from 'vitest';
import { agreePlan } from '../../../local/sandbox/scripts.ts';
import { coder, FIXED, teamWorld } from '../../support/team.ts';

/** Sends each event three times, in an order that the seed decides, until `done`. */
async function thriceShuffled({ webhooks, eventually }, seed, done) {
  let state = seed;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state;
  };
  const shuffled = (events) =>
    events
      .map((event) => ({ event, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ event }) => event);
  await eventually(async () => {
    const sent = webhooks.release((held) => shuffled([...held, ...held, ...held]));
    webhooks.hold();
    await sent;
    return done();
  });
  await webhooks.release((held) => shuffled([...held, ...webhooks.deliveries]));
}

test.each([
  { credential: 'an App', app: true, delivery: 'once' },
  { credential: 'a token', app: false, delivery: 'three times, in any order' },
])(
  'with $credential and each event $delivery, a labelled issue is merged after a red CI run and a conflict',
  async ({ app, delivery }) => {
    const team = await teamWorld({ app, policy: { auto_merge: true }, files: { 'cart.js': 'const total = 0;\n' } });
    const { repo, world, webhooks } = team;
    repo.protection.main = { requiredChecks: ['ci', 'jules-agent/review'] };
    repo.ci = (sha) =>
      repo.read(sha, 'cart.js').includes('cuont')
        ? { conclusion: 'failure', output: 'ReferenceError: cuont is not defined' }
        : { conclusion: 'success' };
    team.code = coder(
      { 'cart.js': 'const total = price * cuont;\n' },
      (session) => {
        repo.commit('main', { 'cart.js': 'const total = price;\n' });
        session.push({ 'cart.js': `${FIXED}\n` });
      },
      (session) => session.push({ 'cart.js': `${FIXED}\n` }, { merge: true }),
    );

    const issue = repo.openIssue({ title: 'The total is wrong', body: 'It ignores the count.' });
    if (delivery !== 'once') webhooks.hold();
    repo.label(issue.number, 'Jules-Agent');
    if (delivery !== 'once') await thriceShuffled(team, 7, () => issue.state === 'closed');
    const receipt = await team.shows(2, 'Merged as');
    await team.drained();
    await world.idle();

    const [pull] = repo.pulls;
    expect(repo.read('main', 'cart.js')).toBe(`${FIXED}\n`);
    expect(issue.state).toBe('closed');
    expect(pull.body.match(/Closes #1/g)).toHaveLength(1);
    expect(world.codingSessions().map(({ messages }) => messages)).toEqual([
      [expect.stringContaining('ReferenceError: cuont'), expect.stringContaining('merge conflict')],
    ]);
    // The head that conflicts is repaired before it is reviewed.
    expect(world.laneSessions().map(({ lane }) => lane)).toEqual(['correctness', 'follow-up']);
    expect(team.answers(1)).toEqual([expect.stringContaining('Started run_')]);
    expect(repo.comments(2)).toHaveLength(1);
    expect(receipt).toContain(`Commit ${pull.merge.head}`);
    expect(receipt).toContain(`Merged as ${pull.merge.sha}. Passed by the review (correctness).`);
    expect(team.gate(pull.merge.head)).toBe('success');
    expect(world.errors()).toEqual([]);
  },
);

test('webhooks alone wake a task whose fall-back poll is far away', async () => {
  const team = await teamWorld({ policy: { auto_merge: true } });
  const { repo, world } = team;
  repo.ci = () => ({ conclusion: 'pending' });
  team.sandbox.github.unknownMergeableReads = 0;
  const { id } = await team.labelIssue();
  await world.reaches(id, ({ reason }) => reason === 'CI is still running: ci.');
  await world.stopHost();
  world.settings.poll_seconds = 3600;
  const checksRead = () => team.sandbox.requests.filter(({ path }) => path.endsWith('/check-runs')).length;
  const before = checksRead();
  await world.startHost();
  await team.eventually(() => checksRead() > before);

  repo.setCheck(repo.pulls[0].head.sha, 'ci', 'success');

  await world.reaches(id, 'merged');
});

test('a plan and a question reach the issue and are answered there, and a failed task is retried and cancelled', async () => {
  const team = await teamWorld({ policy: { auto_plan_approval: false } });
  const { repo, world, webhooks } = team;
  team.code = async (session) => {
    if (world.codingSessions().length > 1) return session.ask('Still there?');
    await session.plan(['Rewrite the shop']);
    await agreePlan(session, ['Change one line']);
    session.fail(`Gave up after: ${await session.ask('Which currency, @everyone?')}`);
  };
  const told = (text) => team.eventually(() => team.answers(1).find((answer) => answer.includes(text)));
  const { id } = await team.labelIssue();
  expect(await told('Rewrite the shop')).toContain('Approve the plan: /jules-agent approve');

  webhooks.hold();
  world.skip(2000);
  repo.comment(1, '/jules-agent approve');
  world.skip(2000);
  await world.call('POST', `/tasks/${id}/send`, { message: 'Do less.', idempotency_key: 'do-less-0001' });
  await told('Change one line');
  await webhooks.release();
  await told('The plan is newer than your comment.');
  const [session] = world.codingSessions();
  expect(session.approvals).toBe(0);

  await team.say(1, 'approve');
  await told(`Approved the plan of ${id}.`);
  expect(await told('Which currency')).toContain('/jules-agent send MESSAGE');
  expect(repo.comments(1).at(-1).body).not.toContain('@everyone');
  await team.say(1, 'send Euros,\nplease');
  await told('Your message is on its way');
  expect(await told('Gave up after: Euros,')).toContain('/jules-agent retry');
  await team.say(1, 'retry');
  await told(`Retrying ${id}.`);
  await told('Still there?');
  await team.say(1, 'cancel');
  await told(`Cancelling ${id}.`);

  await world.reaches(id, 'cancelled');
  await webhooks.deliver(webhooks.deliveries.toReversed());
  await team.drained();
  expect(world.codingSessions().map(({ approvals, messages }) => [approvals, messages.length])).toEqual([
    [1, 3],
    [0, 0],
  ]);
  expect(team.answers(1)).toHaveLength(11);
});
