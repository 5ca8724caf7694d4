import { describe, expect, test } from 'vitest';
import { writes } from '../../../support/agent-world.ts';
import { REFUSAL, readersOf, reviewersWorld } from '../../../support/reviewers.ts';
import { BUGGY, bug, findsTheBug, lanesOf, MENDED, reasonsOf } from '../../../support/reviewing.ts';

const BOTH = { review_agent: ['ann', 'bob'] };
const TWO = ['correctness:ann', 'correctness:bob'];
const isLimited = (job) => job.exit(75);
const refuses = (job) => job.say(REFUSAL);
const idsIn = ({ prompt }) => prompt.match(/^f-\w+/gm) ?? [];

describe('a list of reviewers', () => {
  test('passes over one that is at its limit, and says who read', async () => {
    const world = await reviewersWorld();
    world.as.ann = isLimited;
    const { pull_request } = world.open();

    const done = await world.reviewed({ pull_request, policy: BOTH });

    expect([done.result.verdict, readersOf(done), done.lanes[0].by]).toEqual(['PASS', { correctness: 'bob' }, 'bob']);
    expect(world.repo.comments(pull_request).at(-1).body).toMatch(/\| correctness \|.*\| bob \|/);
  });

  test('has the author last, and the receipt names the reader', async () => {
    const world = await reviewersWorld();
    world.turns(writes({ 'note.md': 'Fine.\n' }));

    const merged = await world.reaches(await world.run({ agent: ['ann', 'bob'], auto_merge: true }), 'merged');

    expect(world.readings()).toEqual(['correctness by bob']);
    expect(merged.review.passed_by).toBe('the review (correctness; read by bob)');
  });

  test('in another order is the same question, so a small fix gets one follow-up', async () => {
    const world = await reviewersWorld();
    const { branch, pull_request } = world.open();
    const ask = (...review_agent) =>
      world.reviewed({ pull_request, lanes: ['correctness', 'quality'], policy: { review_agent } });

    const first = await ask('ann', 'bob');
    expect((await ask('bob', 'ann')).id).toBe(first.id);
    world.repo.commit(branch, { 'count.js': MENDED });

    expect((await ask('bob', 'ann')).result.verdict).toBe('PASS');
    expect(world.readings()).toEqual(['correctness by ann', 'follow-up by bob', 'quality by ann']);
  });
});

describe('lanes that name their agent', () => {
  test('need no other agent, and their claims about one defect join', async () => {
    const world = await reviewersWorld({ settings: { agent: undefined } });
    world.as.ann = world.as.bob = findsTheBug;

    const { result } = await world.reviewed({ branch: world.push(), lanes: TWO });

    expect(result).toMatchObject({ verdict: 'FAIL', findings: [{ lanes: TWO }] });
    expect(world.readings()).toEqual(['correctness by ann', 'correctness by bob']);
  });

  test('must both approve', async () => {
    const world = await reviewersWorld();
    world.as.bob = (job) => job.report({ verdict: 'request_changes' });

    const done = await world.reviewed({ branch: world.push(), lanes: TWO });

    expect([done.result.verdict, Object.values(lanesOf(done))]).toEqual(['INCONCLUSIVE', ['COMPLETED', 'FAILED']]);
  });

  test('wait for that agent, though another has room', async () => {
    const world = await reviewersWorld();
    world.as.bob = isLimited;

    const review = await world.ask({ branch: world.push(), lanes: TWO, policy: BOTH });

    await world.seen(review, ({ lanes: [ann, bob] }) => ann.outcome && /tried again by itself/.test(bob.progress));
    expect(world.readings()).toEqual(['correctness by ann', 'correctness by bob']);
  });

  test('are carried to the same change, and each agent follows up its own', async () => {
    const world = await reviewersWorld();
    const { branch, pull_request } = world.open();
    const ask = () => world.reviewed({ pull_request, lanes: [...TWO, 'quality:ann'] });
    await ask();

    world.repo.commit(branch, {});
    expect([(await ask()).result.verdict, world.reviews().length]).toEqual(['PASS', 3]);

    world.repo.commit(branch, { 'count.js': MENDED });
    world.as.bob = (job) => job.report({ findings: [bug({ quote: 'return items.length;' })] });
    const { result } = await ask();

    expect(result).toMatchObject({ verdict: 'FAIL', findings: [{ lanes: ['follow-up:bob'] }] });
    const told = world
      .reviews()
      .slice(3)
      .map(({ env, prompt }) => [env.WHO, prompt.match(/(?<=^You are the )\S+/gm)]);
    expect(Object.fromEntries(told)).toEqual({
      ann: ['follow-up', 'correctness', 'quality'],
      bob: ['follow-up', 'correctness'],
    });
  });

  test('cannot clear the blocker of the other while its file is unchanged', async () => {
    const world = await reviewersWorld();
    const { branch, pull_request } = world.open();
    const callsFixed = (job) => job.report({ fixed: idsIn(job) });
    const verdictAfter = async (file) => {
      world.repo.commit(branch, { [file]: 'Text.\n' });
      return (await world.reviewed({ pull_request, lanes: TWO })).result.verdict;
    };
    world.as.bob = findsTheBug;
    expect(await verdictAfter('a.md')).toBe('FAIL');

    Object.assign(world.as, { ann: callsFixed, bob: (job) => job.report() });
    expect(await verdictAfter('b.md')).toBe('INCONCLUSIVE');
    world.as.bob = callsFixed;
    expect(await verdictAfter('c.md')).toBe('PASS');
  });

  test.each([
    [['correctness'], ['correctness:bob'], ['correctness:bob']],
    [['correctness:bob'], ['correctness'], ['correctness', 'correctness:bob']],
    [['correctness', 'correctness:bob'], ['quality'], ['quality', 'correctness:bob']],
  ])('where %j is required, a task that asks for %j merges with %j', async (required_lanes, review_lanes, run) => {
    const world = await reviewersWorld({ settings: { required_lanes } });
    world.turns(writes({ 'note.md': 'Fine.\n' }));

    const merged = await world.reaches(await world.run({ review_lanes, auto_merge: true }), 'merged');

    expect(merged.review.passed_by).toBe(`the review (${run.join(', ')})`);
  });

  test('a required security lane is not excused for having named its agent', async () => {
    const world = await reviewersWorld({ settings: { required_lanes: ['security'] } });
    world.as.bob = refuses;

    const done = await world.reviewed({ branch: world.push(), lanes: ['security:bob'], policy: BOTH });

    expect([done.result.verdict, reasonsOf(done)]).toEqual(['INCONCLUSIVE', expect.stringContaining('required_lanes')]);
  });

  test('are refused at once if that agent is unknown or cannot start', async () => {
    const world = await reviewersWorld();
    const refusal = async (lane) => JSON.stringify((await world.refusal({ branch: 'main', lanes: [lane] })).body);
    world.repo.commit('work', { 'count.js': BUGGY });

    await expect(world.ask({ branch: 'work', lanes: ['quality:bobb'] })).rejects.toThrow(/no agent.*Choose.*ann, bob/);
    await expect(world.run({ review_lanes: ['quality', 'quality:missing'] })).rejects.toThrow('no-such-program');
    expect(await refusal('scanner:bob')).toContain('may name their agent');
    expect(world.sandbox.agent.jobs).toEqual([]);
  });

  test("count against Jules's quota only if they name Jules", async () => {
    const world = await reviewersWorld({ jules: true, settings: { daily_sessions: 1 } });
    const asked = { branch: world.push((session) => session.report()) };
    const lanes = [...TWO, 'security:jules'];

    await expect(world.ask({ ...asked, lanes: [...lanes, 'quality:jules'] })).rejects.toThrow('needs 2 Jules sessions');
    const estimate = await world.call('POST', '/review-estimate', { ...asked, policy: { review_lanes: lanes } });
    const done = await world.reviewed({ ...asked, lanes });

    expect(estimate).toMatchObject({ sessions: 3, agents: ['ann', 'bob', 'jules'] });
    expect([done.result.verdict, Object.values(readersOf(done))]).toEqual(['PASS', ['ann', 'bob', 'jules']]);
    expect(world.laneSessions()).toHaveLength(1);
  });

  test('have their agents checked by doctor', async () => {
    const world = await reviewersWorld({ settings: { model: undefined, required_lanes: ['security:model'] } });

    const { checks } = await world.call('GET', '/v1/service/checks?review_lanes=quality:bob,quality:missing');

    const namesOf = (wanted) => new Set(checks.flatMap(({ name, ok }) => (ok === wanted ? name.split(' ')[0] : [])));
    expect([namesOf(true).has('bob'), [...namesOf(false)].sort()]).toEqual([true, ['missing', 'model']]);
  });
});

describe('a refused security lane', () => {
  const ask = (world, policy = BOTH) => world.reviewed({ branch: world.push(), lanes: ['security'], policy });

  test("goes to the next agent, and keeps the first one's words", async () => {
    const world = await reviewersWorld();
    Object.assign(world.as, { ann: refuses, bob: findsTheBug });

    const { result } = await ask(world);

    const reason = `ann had refused: ${REFUSAL}`;
    expect(result).toMatchObject({ verdict: 'FAIL', lanes: [{ outcome: 'COMPLETED', by: 'bob', reason }] });
  });

  test('falls to the scanner once each has refused, and a breakdown does not bring one back', async () => {
    const world = await reviewersWorld();
    const bobs = [(job) => job.exit(1), refuses];
    Object.assign(world.as, { ann: refuses, bob: (job) => bobs.shift()(job) });

    const done = await ask(world);

    expect([done.result.verdict, lanesOf(done)]).toEqual(['PASS', { security: 'REFUSED', scanner: 'COMPLETED' }]);
    expect(world.readings()).toEqual(['security by ann', 'security by bob', 'security by bob']);
  });

  test('does not wait for an agent that is not installed', async () => {
    const world = await reviewersWorld();
    world.as.ann = refuses;
    expect(lanesOf(await ask(world, { review_agent: ['ann', 'missing'] })).security).toBe('REFUSED');
  });

  test.each([
    ['a blocker', { verdict: 'not_reviewed', findings: [bug()] }, 'FAIL', 1],
    ['a lesser finding', { verdict: 'not_reviewed', findings: [bug({ severity: 'low' })] }, 'PASS', 1],
    ['an objection', { verdict: 'request_changes' }, 'INCONCLUSIVE', 0],
  ])('goes to nobody else after %s', async (_what, report, verdict, findings) => {
    const world = await reviewersWorld();
    world.as.ann = (job) => (world.reviews().length === 1 ? job.report(report) : refuses(job));

    const { result } = await ask(world);

    expect([result.verdict, result.findings.length]).toEqual([verdict, findings]);
    expect(world.readings()).not.toContain('security by bob');
  });

  test('is the only lane whose refusal is passed on', async () => {
    const world = await reviewersWorld();
    world.as.ann = refuses;
    const { result } = await world.reviewed({ branch: world.push(), policy: BOTH });
    expect([result.verdict, world.readings()]).toEqual(['INCONCLUSIVE', ['correctness by ann']]);
  });

  test("is covered by another agent's, where the scanner cannot read the code", async () => {
    const world = await reviewersWorld();
    world.as.ann = refuses;
    const branch = world.push(undefined, { 'main.rs': 'fn main() {}\n' });
    const verdictOf = async (...lanes) => (await world.reviewed({ branch, lanes })).result.verdict;

    expect(await verdictOf('security:ann', 'quality:bob')).toBe('INCONCLUSIVE');
    expect(await verdictOf('security:ann', 'security:bob')).toBe('PASS');
  });
});
