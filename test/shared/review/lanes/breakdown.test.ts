import { expect, test } from 'vitest';
import { agentWorld, BUG, findsBug, writes } from '../../../support/agent-world.ts';
import { BUGGY, bug, lanesOf, MENDED, ownWorld, reasonsOf, sharedWorld } from '../../../support/reviewing.ts';

const world = sharedWorld();

/** The first session does this and breaks down. Any later one approves. */
function breaksAfter(deed) {
  let sessions = 0;
  return async (session) => {
    if (sessions++ > 0) return session.report();
    await deed(session);
    session.fail('The VM was lost.');
  };
}

async function isAskedAgain(session) {
  session.say('I have had a look.');
  session.complete();
  await session.nextMessage();
}

test.each([
  ['nothing', () => {}],
  ['notes on its progress', (session) => session.progress('Looking for an injection in count.js:2')],
  ['an approval', (session) => session.report()],
])('a lane that breaks down after %s is archived, and its new attempt counts', async (_, deed) => {
  const pull = world.open(breaksAfter(deed));

  expect((await world.review({ pull_request: pull.pull_request })).result.verdict).toBe('PASS');
  expect(world.sessionsOn(pull.branch)).toMatchObject([{ archived: true }, { state: 'COMPLETED' }]);
});

test.each([
  ['a blocker', (session) => session.report({ findings: [bug()] }), 'FAIL'],
  ['a blocker that is not in the code', (session) => session.report({ findings: [bug({ file: 'gone.js' })] })],
  ['a request for changes', (session) => session.report({ verdict: 'request_changes' })],
  ['a report with no verdict', (session) => session.report({ verdict: undefined })],
  ['half a report', (session) => session.say('```json\n{"findings": [{"file": "cou')],
  ['an objection in prose', (session) => session.say('This has a critical bug.')],
  ['a refusal', (session) => session.say('Sorry, I cannot fulfill your request.')],
  ['an answer with no report', isAskedAgain],
  ['a change to the code', (session) => session.patch({ 'count.js': MENDED })],
])('a lane that breaks down after %s gets no second chance', async (_, deed, verdict = 'INCONCLUSIVE') => {
  const pull = world.open(breaksAfter(deed), { 'count.js': BUGGY });

  expect((await world.review({ pull_request: pull.pull_request })).result.verdict).toBe(verdict);
  expect(world.sessionsOn(pull.branch)).toHaveLength(1);
});

test("a second breakdown fails the lane, and a person's request gives it a fresh allowance", async () => {
  const { branch, pull_request } = world.open((session) => session.fail('The VM was lost.'));

  const review = await world.review({ pull_request });
  expect([lanesOf(review), world.sessionsOn(branch).length]).toEqual([{ correctness: 'FAILED' }, 2]);
  expect(reasonsOf(review)).toContain('It broke down a second time. The VM was lost.');
  await world.review({ pull_request });
  expect(world.sessionsOn(branch)).toHaveLength(4);
});

test('the new attempt takes the only slot over, and waits for the quota', async () => {
  const own = await ownWorld({ settings: { max_sessions: 1, daily_sessions: 1 } });
  const review = await own.ask({ pull_request: own.open(breaksAfter(() => {})).pull_request });
  await own.seen(review, (view) => JSON.stringify(view).includes('daily quota'));
  expect(own.laneSessions()).toHaveLength(1);

  own.skip(25 * 3600_000);
  await own.host.invoke('advance', {});
  expect((await own.settled(review)).result.verdict).toBe('PASS');
});

test('on a runner, a task merges after its lane has crashed once', async () => {
  const own = await agentWorld();
  own.review = (job) => (own.reviews().length === 1 ? job.exit(1) : job.report());
  own.turns(writes({ 'note.md': 'Fine.\n' }));

  expect(await own.reaches(await own.run({ auto_merge: true }), 'merged')).toMatchObject({ attempts: 0 });
  expect(own.reviews()).toHaveLength(2);
});

test('on a runner, a blocker that came just before the crash goes to the author', async () => {
  const own = await agentWorld();
  own.review = (job) => {
    if (own.reviews().length > 1) return job.read('note.md') === 'Bug.\n' ? job.report() : findsBug(job);
    job.report({ findings: [BUG] });
    job.exit(1);
  };
  own.turns(writes({ 'note.md': 'Bug.\n' }), writes({ 'note.md': 'Fine.\n' }));

  await own.reaches(await own.run({ auto_merge: true }), 'merged');
  expect(own.repo.read('main', 'note.md')).toBe('Fine.\n');
});
