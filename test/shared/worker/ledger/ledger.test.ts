import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../shared/base/time.ts';
import { changeLedger, readLedger } from '../../../../shared/worker/ledger/record.ts';
import {
  after,
  allReach,
  CREATE,
  findsBugs,
  latch,
  never,
  opensPull,
  REPO,
  scene,
  UNREVIEWED,
  until,
} from '../../../support/scene.ts';

const LIST = { service: 'jules', method: 'GET', path: /\/sessions$/ };
const TWO_LANES = { review_lanes: ['correctness', 'quality'] };
const QUOTA = /^Waiting for Jules's daily quota/;

async function ledgerScene(settings) {
  const world = await scene({ settings });
  const { jules } = world.services();
  const ownScripts = world.jules.script;
  world.jules.script = (session) => (session.title === 'By hand' ? undefined : ownScripts(session));
  return Object.assign(world, {
    quota: () => world.call('GET', '/v1/quota?recount=true'),
    listings: () =>
      world.sandbox.requests.filter(({ method, path }) => method === 'GET' && LIST.path.test(path)).length,
    /** A session that somebody makes in Jules's own app. */
    async spendByHand({ archived = false } = {}) {
      const { id } = await jules.createSession({ repo: REPO, branch: 'main', title: 'By hand', prompt: 'Tidy up' });
      if (archived) await jules.archive(id);
    },
    async pass(ms) {
      world.skip(ms);
      await world.sweep();
    },
  });
}

const startOf = ({ reason }) => Date.parse(/start at about (\S+)\.$/.exec(reason)[1]);
const reviewOf = (world, session, review_lanes) =>
  world.request('POST', '/reviews', {
    idempotency_key: randomUUID(),
    branch: session.pull.branch,
    policy: { review_lanes },
  });

describe('admission', () => {
  test('a grant that a crash left standing does not pay for the session after a breakdown', async () => {
    const world = await ledgerScene({ daily_sessions: 1 });
    const broken = latch();
    world.sandbox.fault({ ...CREATE, delayMs: 1000 });
    const starting = world.start({ ...UNREVIEWED, code: after(broken, (session) => session.fail()) });
    const readGrant = async () => (await readLedger(world.services())).value.bookings.find(({ granted }) => granted);
    const grant = await until(readGrant);
    const task = await starting;
    await task.reaches('dispatched');
    await task.repeats('poll');
    await changeLedger(world.services(), (ledger) => ({ ...ledger, bookings: [grant] }));
    broken.open();

    await task.reaches(({ reason }) => QUOTA.test(reason) || task.sessions().length > 1);
    expect(task.sessions()).toHaveLength(1);
  });

  test("archived sessions and other people's count, the wait is cheap, and it ends on time", async () => {
    const world = await ledgerScene({ daily_sessions: 3 });
    await world.spendByHand({ archived: true });
    const freeAt = Date.now() + DAY;
    world.skip(HOUR);
    await world.spendByHand();

    const task = await world.start({ auto_merge: true });
    const waiting = await task.waitsWith(QUOTA);

    expect(waiting).toMatchObject({ status: 'dispatching', jules: null, next_command: null });
    expect(waiting.reason).toContain('it needs 2 sessions, and daily_sessions is 3');
    expect(Math.abs(startOf(waiting) - freeAt)).toBeLessThanOrEqual(MINUTE);
    const [listings, calls] = [world.listings(), world.sandbox.requests.length];
    await world.pass(HOUR);
    await Promise.all([task.repeats('dispatch'), task.wake()]);
    const waits = () => world.steps.filter(({ name }) => name === 'dispatch').map(({ result }) => result.waitSeconds);
    await until(() => waits().includes(1800));
    expect([listings, world.sandbox.requests.length]).toEqual([2, calls]);

    world.skip(freeAt - Date.now() - 2 * SECOND);
    await task.wake();
    await task.reaches('merged');
    expect(Number(task.session().createdAt / 1_000_000n)).toBeGreaterThan(freeAt - SECOND);
  });

  test('a first review stays reserved, except while its task waits for a person', async () => {
    const world = await ledgerScene({ daily_sessions: 4 });
    const [asks, codes] = [latch(), latch()];
    const code = after(asks, (session) => after(session.ask('Which colour?'), opensPull())(session));
    const first = await world.start({ code, auto_merge: true, ...TWO_LANES });
    await first.reaches('dispatched');
    const second = await world.start({ code: after(codes, opensPull()), auto_merge: true });
    await second.waitsWith(QUOTA);

    expect(await world.quota()).toMatchObject({
      limit: 4,
      used: 1,
      reserved: 2,
      left: 1,
      tasks: [
        { repo: REPO, id: first.id, sessions: 1, reserved: 2, starts_at: null },
        { repo: REPO, id: second.id, sessions: 0, reserved: 0, starts_at: expect.any(String) },
      ],
    });

    asks.open();
    await second.reaches('dispatched');
    await first.send('Red');
    // One session is left, and a review starts all its lanes or none.
    expect(await first.waitsWith(QUOTA)).toMatchObject({ status: 'reviewing' });
    await until(() => world.steps.some(({ name, result }) => name === 'request-review' && result.waitSeconds === 30));
    codes.open();
    await second.reaches('merged');
    expect(first.lanes()).toEqual([]);

    await world.pass(DAY);
    await first.reaches('merged');
  });

  test('the review of a fix goes first, then priority, then age, however long the wait', async () => {
    const world = await ledgerScene({ daily_sessions: 2 });
    const fixed = await world.start({ code: opensPull('Bug.'), auto_merge: true });
    await fixed.reaches((task) => task.attempts === 1 && QUOTA.test(task.reason));
    const [old, young] = [await world.start({ auto_merge: true }), await world.start({ auto_merge: true })];
    const urgent = await world.start({ auto_merge: true, priority: 1 });
    await Promise.all([old, young, urgent].map((task) => task.waitsWith(QUOTA)));

    const order = [fixed, urgent, old, young];
    for (const [day, task] of order.entries()) {
      await world.pass(DAY + MINUTE);
      await task.reaches('merged');
      expect(order.slice(day + 1).flatMap((later) => later.sessions())).toEqual([]);
    }
  });

  test("new tasks leave the sessions that a fix's review needs, and get them once it has merged without", async () => {
    const world = await ledgerScene({ daily_sessions: 50 });
    const sessions = Array.from({ length: 43 }, (_, id) => ({ id: `by-hand-${id}`, createTime: new Date() }));
    world.sandbox.fault({ ...LIST, status: 200, body: { sessions }, times: Infinity });
    const reports = latch();
    const fixed = await world.start({ code: opensPull('Bug.'), review: after(reports, findsBugs), auto_merge: true });
    await until(() => fixed.lanes().length === 1);

    // Five sessions are left: two for this task, two for its fixes, and too few for the first task's.
    const second = await world.start({ auto_merge: true });
    const waiting = await second.reaches(({ jules, reason }) => jules || QUOTA.test(reason));
    expect(waiting.reason).toContain('it needs 2 sessions and room for fixes');
    reports.open();
    await allReach([fixed, second], 'merged');

    const third = await world.start({ auto_merge: true });
    await third.waitsWith(QUOTA);
    expect(await world.quota()).toMatchObject({ used: 48, reserved: 0, left: 2 });
  });

  test('tasks that start together never overspend, and a cancel hands its reservation on', async () => {
    const world = await ledgerScene({ daily_sessions: 7 });
    const tasks = await Promise.all([1, 2, 3, 4].map(() => world.start({ code: never, ...TWO_LANES })));
    const sorted = () =>
      Promise.all(tasks.map((task) => task.reaches(({ jules, reason }) => jules || QUOTA.test(reason))));
    await until(() => world.codingSessions().length === 2);
    await sorted();
    expect(await world.quota()).toMatchObject({ used: 2, reserved: 4, left: 1 });

    await tasks.find((task) => task.session()).do('cancel');

    await until(async () => (await sorted()).filter(({ jules }) => jules).length === 3);
    expect(await world.quota()).toMatchObject({ used: 3, reserved: 4, left: 0 });
  });

  test('a standalone review waits too, and one that is cancelled leaves the queue', async () => {
    const world = await ledgerScene({ daily_sessions: 2 });
    const author = await world.start({ skip_review: true });
    await author.reaches('pr_created');
    const { body: review } = await reviewOf(world, author.session(), TWO_LANES.review_lanes);
    await until(async () =>
      (await world.call('GET', `/reviews/${review.id}`)).lanes.every(({ progress }) => QUOTA.test(progress)),
    );
    const task = await world.start({ skip_review: true });
    await task.waitsWith(QUOTA);

    await world.call('POST', `/reviews/${review.id}/cancel`, {});

    await task.reaches('pr_created');
    expect(world.laneSessions()).toEqual([]);
  });
});

describe('what cannot start', () => {
  test('work that could never fit is refused, naming the setting', async () => {
    const world = await ledgerScene({ daily_sessions: 2 });
    const author = await world.start({ skip_review: true });
    await author.reaches('pr_created');
    const lanes = ['correctness', 'quality', 'security'];

    const refusals = [
      await world.request('POST', '/runs', { idempotency_key: randomUUID(), request: 'Add a note', policy: TWO_LANES }),
      await reviewOf(world, author.session(), lanes),
      await author.request('review', { review_lanes: lanes }),
    ];

    for (const { status, body } of refusals)
      expect([status, body.error.message]).toEqual([
        400,
        expect.stringContaining('needs 3 Jules sessions, and daily_sessions is 2'),
      ]);
    expect(world.jules.sessions).toHaveLength(1);
  });

  test('a limit that is lowered later ends the work that no longer fits, and starts no part of a review', async () => {
    const world = await ledgerScene({ daily_sessions: 3 });
    const codes = latch();
    const coding = await world.start({ code: after(codes, opensPull()), ...TWO_LANES });
    await coding.reaches('dispatched');
    const queued = await world.start();
    await queued.waitsWith(QUOTA);

    await world.stopHost();
    world.settings.daily_sessions = 1;
    await world.startHost();
    codes.open();

    expect((await queued.reaches('failed')).reason).toContain('daily_sessions is 1');
    expect((await coding.reaches('waiting_human_review')).reason).toContain('daily_sessions is 1');
    expect(world.laneSessions()).toEqual([]);
  });

  test.each([404, 400])('a count that fails with %i makes a task wait, and quota warn', async (status) => {
    const world = await ledgerScene({ daily_sessions: 5, poll_seconds: 1 });
    const mend = world.sandbox.fault({ ...LIST, status, times: Infinity });
    const task = await world.start({ auto_merge: true });

    expect(await task.waitsWith(/^Waiting to count/)).toMatchObject({ status: 'dispatching', jules: null });
    expect(await world.quota()).toMatchObject({ counted_at: null, warning: expect.stringContaining(String(status)) });

    mend();
    await task.reaches('merged');
    expect(await world.quota()).toMatchObject({ used: 2, reserved: 0, warning: null });
  });

  test.each([
    ['no time', undefined],
    ['a time that is no date', 'soon'],
  ])('a session with %s counts for a day from when it was first seen', async (_, createTime) => {
    const world = await ledgerScene({ daily_sessions: 2 });
    const sessions = [{ name: 'sessions/1', createTime }];
    world.sandbox.fault({ ...LIST, status: 200, body: { sessions }, times: Infinity });
    const task = await world.start({ auto_merge: true });

    expect(startOf(await task.waitsWith(QUOTA))).toBeLessThanOrEqual(Date.now() + DAY + MINUTE);
    await world.pass(DAY + MINUTE);
    await task.reaches('merged');
  });

  test('a session that is dated in the future is taken as made now, and is free a day after its date', async () => {
    const world = await ledgerScene({ daily_sessions: 2 });
    const sessions = [{ id: '1', createTime: new Date(Date.now() + HOUR) }];
    world.sandbox.fault({ ...LIST, status: 200, body: { sessions }, times: Infinity });
    const task = await world.start({ auto_merge: true });

    expect(startOf(await task.waitsWith(QUOTA))).toBeLessThanOrEqual(Date.now() + DAY + MINUTE);
    await world.pass(DAY + HOUR + MINUTE);
    await task.reaches('merged');
  });

  test("Jules's refusal has the last word, and costs no session", async () => {
    const world = await ledgerScene({ daily_sessions: 2 });
    world.jules.cap = 0;
    const task = await world.start({ auto_merge: true });
    await until(() => world.sandbox.requests.filter(({ status }) => status === 400).length > 2);
    expect(await task.read()).toMatchObject({ status: 'dispatching', reason: expect.stringContaining('quota') });

    world.jules.cap = Infinity;
    await task.reaches('merged');
    expect(await world.quota()).toMatchObject({ used: 2, reserved: 0, left: 0 });
  });
});

describe('the queue for slots', () => {
  test('a higher priority goes first, and with no limit the sessions are never listed', async () => {
    const world = await ledgerScene({ max_sessions: 1 });
    const work = latch();
    const tasks = [];
    for (const priority of [0, -1, 0, 7]) {
      const task = await world.start({ code: after(work, opensPull()), skip_review: true, priority });
      await task.reaches(({ jules, reason }) => jules || /max_sessions is 1/.test(reason));
      tasks.push(task);
    }

    work.open();
    await allReach(tasks, 'pr_created');

    expect(world.codingSessions()).toEqual([0, 3, 2, 1].map((at) => tasks[at].session()));
    expect(world.listings()).toBe(0);
    expect(await world.quota()).toMatchObject({
      limit: null,
      used: 4,
      left: null,
      tasks: Array(4).fill({ sessions: 1 }),
    });
  });

  test('a fix does not wait behind a task that Jules refuses', async () => {
    const world = await ledgerScene({ max_sessions: 1 });
    const reports = latch();
    const fixed = await world.start({ code: opensPull('Bug.'), review: after(reports, findsBugs) });
    await until(() => fixed.lanes().length === 1);
    const body = { error: { status: 'FAILED_PRECONDITION' } };
    world.sandbox.fault({ ...CREATE, status: 400, body, times: Infinity });
    await (await world.start()).waitsWith(/max_sessions is 1/);

    reports.open();

    await until(() => fixed.session().messages.length === 1);
  });
});
