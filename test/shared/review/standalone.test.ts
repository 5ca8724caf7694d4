import { describe, expect, test } from 'vitest';
import { observed } from '../../../local/sandbox/scripts.ts';
import { block } from '../../support/findings.ts';
import { BUGGY, bug, MENDED, reasonsOf, reports, sharedWorld } from '../../support/reviewing.ts';
import { refusal } from '../../support/scene.ts';
import { REPO, until } from '../../support/world.ts';

const world = sharedWorld();
const neverEnds = (session) => session.nextMessage();
const firstSession = (branch) => until(() => world.sessionsOn(branch)[0]);

describe('what can be reviewed', () => {
  test('a pull request gets a comment and a status, and nothing else is written', async () => {
    const { pull_request } = world.open(reports());
    const before = world.sandbox.requests.length;

    const { result, head_sha } = await world.review({ pull_request });

    expect(result).toMatchObject({ verdict: 'PASS', commit: head_sha });
    const writes = world.sandbox.requests
      .slice(before)
      .filter(({ method, path }) => method !== 'GET' && path.includes(`/repos/${REPO}`));
    expect(new Set(writes.map(({ path }) => /comments|statuses/.exec(path)?.[0] ?? path))).toEqual(
      new Set(['comments', 'statuses']),
    );
    expect(world.repo.pull(pull_request).state).toBe('open');
  });

  test.each([
    [
      'a commit that is no head',
      (base) => {
        const commit = world.repo.commit(`${base}-old`, { 'count.js': BUGGY }, { from: base });
        world.repo.commit(`${base}-old`, { 'count.js': MENDED });
        return { commit: commit.slice(0, 8), base };
      },
    ],
    [
      "a fork's pull request",
      (base) => ({
        pull_request: world.repo.openPull({ branch: 'visitor:main', base, files: { 'count.js': BUGGY } }).number,
      }),
    ],
  ])('%s starts from the base, and is verified against its own files', async (_, make) => {
    const base = world.push(reports(bug()), { 'other.md': 'Other.\n' });

    const { result } = await world.review(make(base));

    expect(result).toMatchObject({ verdict: 'FAIL', findings: [{ verification: 'verified' }] });
    expect(result.lanes[0].reason).toContain('started from the base branch');
    expect(world.sessionsOn(base)[0].prompt).toContain('+export function count');
  });

  test('the whole tree includes code that the last commit left alone', async () => {
    const branch = world.push(reports(), { 'app.js': "app.get('/', (req) => eval(req.query.code));\n" });
    world.repo.commit(branch, { 'more.md': 'More.\n' });

    const { result } = await world.review({ branch, whole: true, lanes: ['correctness', 'scanner'] });

    expect(result).toMatchObject({ verdict: 'FAIL', findings: [{ file: 'app.js' }] });
  });

  test.each([
    [{ branch: 'main' }, 400, 'has no changes'],
    [{ branch: 'unpushed' }, 404, 'Push it first'],
    [{ commit: 'abcdef1' }, 404, 'Push it first'],
    [{ pull_request: 999 }, 400, '999'],
    [{ branch: 'main', pull_request: 1 }, 400, 'exactly one'],
  ])('%o is refused', async (named, status, message) => {
    expect(await world.refusal(named)).toMatchObject(refusal(status, message));
  });
});

describe('asking again', () => {
  test('adopts a running or completed lane, and gives any other a new attempt', async () => {
    let mayReport = false;
    const branch = world.push(async (session) => {
      await until(() => mayReport);
      const isFirst = world.sessionsOn(branch).indexOf(session) < 2;
      return session.lane === 'quality' && isFirst ? observed.refusal(session) : session.report();
    });
    const named = { branch, lanes: ['correctness', 'quality'], idempotency_key: 'the-same-key' };
    const started = await world.ask({ branch, lanes: named.lanes });
    await until(() => world.sessionsOn(branch).length === 2);

    expect((await world.ask(named)).id).toBe(started.id);
    mayReport = true;
    const first = await world.settled(started);
    expect(first.result.verdict).toBe('INCONCLUSIVE');
    const repeated = await world.review(named);
    expect(repeated.result).toEqual(first.result);
    expect(world.sessionsOn(branch)).toHaveLength(2);

    expect((await world.review({ branch, lanes: named.lanes })).result.verdict).toBe('PASS');
    expect(
      world
        .sessionsOn(branch)
        .map(({ lane }) => lane)
        .sort(),
    ).toEqual(['correctness', 'quality', 'quality']);
  });

  test('adopts no lane that saw the same head against another base', async () => {
    const base = world.push(undefined, { 'other.md': 'Other.\n' });
    const { branch, pull_request } = world.open(reports(), undefined, base);
    await world.review({ pull_request });

    world.repo.retarget(pull_request, 'main');
    await world.review({ pull_request });

    expect(world.sessionsOn(branch).map(({ prompt }) => prompt.includes('b/other.md'))).toEqual([false, true]);
  });

  test('keeps the blocker of a lane that failed after its report', async () => {
    const branch = world.push((session) => {
      session.report({ findings: [bug()] });
      session.fail('The VM was lost');
    });
    expect((await world.review({ branch })).result.verdict).toBe('FAIL');

    world.scripts.set(branch, reports());

    expect((await world.review({ branch })).result).toMatchObject({
      verdict: 'INCONCLUSIVE',
      earlier: [{ state: 'open' }],
    });
  });

  test('reads the rules afresh, once they have been corrected', async () => {
    const base = world.push(undefined, { 'jules-agent.toml': 'review_ignore = [' });
    const branch = world.push(reports(), undefined, base);
    expect(reasonsOf(await world.review({ branch, base }))).toContain('not valid TOML');

    world.repo.commit(base, { 'jules-agent.toml': 'review_instructions = "Mind the counts."' });

    expect((await world.review({ branch, base })).result.verdict).toBe('PASS');
    expect(world.sessionsOn(branch)).toMatchObject([{ prompt: expect.stringContaining('Mind the counts.') }]);
  });
});

describe('a review that ends early', () => {
  test('has archived its session when `cancel` returns, and can be started again', async () => {
    const branch = world.push(neverEnds);
    const review = await world.ask({ branch });
    await world.seen(review, ({ lanes }) => lanes[0]?.session_url);

    const cancelled = await world.call('POST', `/reviews/${review.id}/cancel`, {});

    expect(cancelled).toMatchObject({ status: 'cancelled', result: null });
    expect(world.sessionsOn(branch)).toMatchObject([{ archived: true }]);
    await world.settled(review);
    world.scripts.set(branch, reports());
    expect((await world.review({ branch })).result.verdict).toBe('PASS');
  });

  test('is stale, with no verdict, when the branch moves before the lane ends', async () => {
    const branch = world.push((session) => {
      session.repo.commit(branch, { 'count.js': MENDED });
      session.report();
    });

    expect(await world.review({ branch })).toMatchObject({ status: 'stale', result: null });
  });

  test('is cancelled when its pull request closes', async () => {
    const { branch, pull_request } = world.open(neverEnds);
    const review = await world.ask({ pull_request });
    const session = await firstSession(branch);

    world.repo.close(pull_request);

    expect((await world.settled(review)).status).toBe('cancelled');
    expect(session.archived).toBe(true);
  });
});

describe('an earlier blocker', () => {
  async function failed() {
    const { branch, pull_request } = world.open(reports(bug()));
    const { id } = (await world.review({ pull_request })).result.findings[0];
    const next = (files, script = reports()) => {
      world.scripts.set(branch, script);
      world.repo.commit(branch, files);
      return world.ask({ pull_request });
    };
    return {
      id,
      branch,
      pull_request,
      next,
      after: async (...how) => (await world.settled(await next(...how))).result,
    };
  }

  test('follows its code into a renamed file, and goes with a deleted one', async () => {
    const { id, after } = await failed();

    expect(await after({ 'count.js': null, 'lib/tally.js': BUGGY })).toMatchObject({
      verdict: 'INCONCLUSIVE',
      earlier: [{ id, file: 'lib/tally.js', state: 'open' }],
    });
    expect(await after({ 'lib/tally.js': null, 'new.js': MENDED })).toMatchObject({
      verdict: 'PASS',
      earlier: [{ id, state: 'fixed' }],
    });
  });

  test('outlives a review that was cancelled, until a lane calls it fixed', async () => {
    const { id, branch, next, after } = await failed();
    const replaced = await next({ 'a.md': 'A.\n' }, neverEnds);
    const session = await until(() => world.sessionsOn(branch)[1]);

    expect(await after({ 'b.md': 'B.\n' })).toMatchObject({ verdict: 'INCONCLUSIVE', earlier: [{ state: 'open' }] });
    expect((await world.settled(replaced)).result).toBeNull();
    expect(session).toMatchObject({ archived: true, prompt: expect.stringContaining(id) });
    expect((await after({ 'c.md': 'C.\n' }, (lane) => lane.report({ fixed: [id] }))).verdict).toBe('PASS');
  });

  test('is not lost by going back to lanes that had passed the commit', async () => {
    const { pull_request } = world.open((session) => reports(...(session.lane === 'quality' ? [bug()] : []))(session));
    const verdictOf = async (lane) => (await world.review({ pull_request, lanes: [lane] })).result.verdict;

    expect(await verdictOf('correctness')).toBe('PASS');
    expect(await verdictOf('quality')).toBe('FAIL');
    expect(await verdictOf('correctness')).toBe('INCONCLUSIVE');
  });

  test('once dismissed, stays so on later commits of that pull request alone', async () => {
    const { id, pull_request, after } = await failed();
    const other = await failed();
    const dismissal = { finding: id, reason: 'The last item is a footer' };
    const attempt = (body) => world.request('POST', `/v1/overrides/${REPO}/dismissals`, body);
    expect((await attempt(dismissal)).status).toBe(409);
    expect((await attempt({ ...dismissal, finding: 'f-00000000' })).status).toBe(404);

    const { result } = await world.override('/dismissals', { ...dismissal, pull_request });

    expect(result.verdict).toBe('PASS');
    expect(await after({ 'count.js': `// Moved.\n${BUGGY}` }, reports(bug({ line: 3 })))).toMatchObject({
      verdict: 'PASS',
      findings: [{ id, dismissed: { reason: dismissal.reason } }],
    });
    expect((await other.after({ 'a.md': 'A.\n' }, reports(bug()))).verdict).toBe('FAIL');
  });
});

test('the tool lane waits for a usable report about its commit, and takes only one', async () => {
  const review = await world.ask({ branch: world.push(), lanes: ['tool'], policy: { review_tool: 'codex' } });
  await world.seen(review, ({ awaits_tool }) => awaits_tool);
  const path = `/reviews/${review.id}/tool`;
  const { prompt, head_sha } = await world.call('GET', path);
  const post = async (fields) =>
    (await world.request('POST', path, { head_sha, advisor: 'codex', report: block({ findings: [] }), ...fields }))
      .status;

  expect(prompt).toContain('+export function count');
  expect(await post({ head_sha: world.repo.head() })).toBe(409);
  expect(await post({ report: 'Looks fine.' })).toBe(400);
  expect(await post({ report: block({ findings: [bug()] }) })).toBe(200);
  expect(await post({})).toBe(409);
  const done = await world.settled(review);
  expect(done.result).toMatchObject({ verdict: 'FAIL', lanes: [{ by: expect.stringMatching(/^codex for /) }] });
});
