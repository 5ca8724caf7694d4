import { describe, expect, test } from 'vitest';
import { agreePlan, observed } from '../../../../local/sandbox/scripts.ts';
import { LIMITS } from '../../../../shared/base/limits.ts';
import { sarif, sarifResult } from '../../../support/findings.ts';
import { BUGGY, bug, lanesOf, reasonsOf, refusesSecurity, reports, sharedWorld } from '../../../support/reviewing.ts';
import { TOKEN } from '../../../support/secret.ts';
import { until } from '../../../support/world.ts';

const world = sharedWorld();

describe('the sessions that were seen on the real Jules', () => {
  test.each([
    ['refusal', 'REFUSED', 'clean', 'INCONCLUSIVE', { approvals: 0, messages: 0 }],
    ['planSkipped', 'COMPLETED', 'clean', 'PASS', { approvals: 0, messages: 0 }],
    ['planRevised', 'COMPLETED', 'clean', 'PASS', { approvals: 1, messages: 1 }],
    ['scratchFiles', 'COMPLETED', 'partial', 'PASS', { approvals: 1, messages: 0 }],
    ['oneHighThreeMedium', 'COMPLETED', 'clean', 'FAIL', { approvals: 1, messages: 0 }],
  ])('%s ends %s and %s, and gives %s', async (name, outcome, compliance, verdict, calls) => {
    const branch = world.push(observed[name]);

    const { result } = await world.review({ branch });

    expect(result).toMatchObject({ verdict, lanes: [{ outcome, compliance }] });
    expect(result.findings.map(({ severity }) => severity)).toEqual(
      verdict === 'FAIL' ? ['high', 'medium', 'medium', 'medium'] : [],
    );
    const sessions = world.sessionsOn(branch);
    expect(sessions.map(({ approvals, messages }) => ({ approvals, messages: messages.length }))).toEqual([calls]);
  });
});

test('three lanes work at once, each told to wait for approval and to open nothing', async () => {
  const branch = world.push(async (session) => {
    await until(() => world.sessionsOn(branch).length === 3);
    session.report();
  });

  const review = await world.review({ branch, lanes: ['correctness', 'quality', 'security'] });

  expect(review.result.verdict).toBe('PASS');
  for (const { request } of world.sessionsOn(branch)) {
    expect(request).toMatchObject({ requirePlanApproval: true, prompt: expect.stringContaining(review.head_sha) });
    expect(request.automationMode).toBeUndefined();
    expect(request.sourceContext.environmentVariablesEnabled).toBe(false);
  }
});

describe('a lane cannot pass a commit', () => {
  const thenReports = (act) => (session) => {
    act(session);
    session.report();
  };
  const pushes = ({ repo, id, commit }) => repo.commit(`jules-${id}`, { 'notes.md': 'x' }, { from: commit });
  async function saysOnly(session) {
    session.say('All of it looks good to me.');
    session.complete();
    await session.nextMessage();
    session.say('As I said, it looks good.');
  }

  test.each([
    ['edits the code', thenReports((session) => session.patch({ 'count.js': '' })), 'NEEDS_HUMAN', 'changed count.js'],
    ['pushes a branch', thenReports(pushes), 'NEEDS_HUMAN', 'pushed to GitHub'],
    ['keeps planning to write', (session) => agreePlan(session, ['Submit the change']), 'NEEDS_HUMAN', '2 revisions'],
    ['fails', (session) => session.fail('The VM was lost'), 'FAILED', 'The VM was lost'],
    ['gives no report although asked', saysOnly, 'FAILED', 'no usable report'],
    ['gives an oversized report', (session) => session.say('x '.repeat(LIMITS.reportChars / 2 + 9)), 'FAILED', 'limit'],
  ])('when it %s', async (_, script, outcome, reason) => {
    const review = await world.review({ branch: world.push(script) });

    expect(review.result).toMatchObject({ verdict: 'INCONCLUSIVE', lanes: [{ outcome }] });
    expect(reasonsOf(review)).toContain(reason);
  });
});

test('a question is answered, and a report in prose is asked for again', async () => {
  const branch = world.push(async (session) => {
    await session.ask('Shall I read the tests too?');
    session.say('There is a defect in count.js:2.');
    session.complete();
    await session.nextMessage();
    session.report({ findings: [bug()] });
  });

  expect((await world.review({ branch })).result.verdict).toBe('FAIL');
  expect(world.sessionsOn(branch)[0].messages).toHaveLength(2);
});

describe('a security lane that refuses', () => {
  const lanes = ['correctness', 'security'];

  test('brings in the scanner, which blocks on the changed lines only', async () => {
    const route = (path) => `app.get('${path}', (req, res) => eval(req.query.${path}));\n`;
    const base = world.push(undefined, { 'app.js': route('old') });
    const branch = world.push(refusesSecurity, { 'app.js': route('old') + route('added') }, base);

    const review = await world.review({ branch, base, lanes });

    expect(lanesOf(review)).toEqual({ correctness: 'COMPLETED', scanner: 'COMPLETED', security: 'REFUSED' });
    expect(review.result.verdict).toBe('FAIL');
    expect(review.result.findings.filter(({ blocks }) => blocks).map(({ line }) => line)).toEqual([2]);
  });

  test.each([
    ['a language that the scanner does not know', 'Main.kt', 'class Main {}\n'],
    ['a file too large to parse', 'large.js', `// ${'x'.repeat(LIMITS.parsedFileBytes)}\n`],
  ])('is not excused for %s', async (_, file, text) => {
    const base = world.push(undefined, { [file]: `${text}\n\n\n\n` });
    const branch = world.push(refusesSecurity, { [file]: `${text}\n\n\n\nrun();\n` }, base);

    const review = await world.review({ branch, base, lanes });

    expect(review.result).toMatchObject({ verdict: 'INCONCLUSIVE', unseen: [] });
    expect(reasonsOf(review)).toContain(`cannot read ${file}`);
  });
});

test('code scanning counts for its own commit only', async () => {
  const branch = world.push();
  const analyse = (commit) =>
    world.repo.addAnalysis({
      commit,
      ref: `refs/heads/${branch}`,
      sarif: sarif([sarifResult({ level: 'error' }, 'count.js')]),
    });
  analyse(world.repo.head(branch));

  const analysed = await world.review({ branch, lanes: ['scanner'] });
  world.repo.commit(branch, { 'more.md': 'More.\n' });
  const later = await world.review({ branch, lanes: ['scanner'] });

  expect(analysed.result).toMatchObject({ verdict: 'FAIL', lanes: [{ by: 'ast-grep, Probe' }] });
  expect(later.result).toMatchObject({ verdict: 'PASS', lanes: [{ by: 'ast-grep' }] });
});

describe('a change that was not wholly seen does not pass', () => {
  test('past the limit of a diff, code is shown before prose', async () => {
    const prose = `${'word '.repeat(20)}\n`.repeat(LIMITS.julesDiffChars / 150);
    const branch = world.push(reports(), { 'docs/a.md': prose, 'docs/b.md': prose, 'src/count.js': BUGGY });

    const { result } = await world.review({ branch });

    expect(result).toMatchObject({ verdict: 'INCONCLUSIVE', unseen: [{ file: 'docs/b.md' }] });
    expect(world.sessionsOn(branch)[0].prompt).toMatch(/b\/src\/count\.js[\s\S]*b\/docs\/a\.md/);
  });

  test('a file with no patch counts, and binaries, lock files and ignored paths do not', async () => {
    world.repo.withoutPatch.push('withheld.js');
    const exempt = { 'logo.png': new Uint8Array([0, 1]), 'yarn.lock': 'x\n', 'built/a.js': 'x\n' };
    const branch = world.push(reports(), { ...exempt, 'withheld.js': BUGGY, 'count.js': BUGGY });

    const { result } = await world.review({ branch, policy: { review_ignore: ['built/'] } });

    expect(result).toMatchObject({ verdict: 'INCONCLUSIVE', unseen: [{ file: 'withheld.js' }] });
    expect(result.skipped.map(({ file }) => file).sort()).toEqual(Object.keys(exempt).sort());
  });

  test('a change cannot hide itself by rewriting the rules', async () => {
    const branch = world.push(reports(), { 'jules-agent.toml': 'review_ignore = ["*.js"]\n', 'count.js': BUGGY });

    const review = await world.review({ branch });

    expect(review.result).toMatchObject({ verdict: 'INCONCLUSIVE', skipped: [] });
    expect(reasonsOf(review)).toContain('steers the reviewers or CI: jules-agent.toml');
  });
});

test('a committed secret reaches neither the result nor a comment, whichever lane points at it', async () => {
  const line = `const token = '${TOKEN}';`;
  const script = reports(
    bug({ line: 1, title: `Token ${TOKEN} is committed`, quote: line, fix: `Revoke ${TOKEN}` }),
    bug({ line: 1, end_line: 3, title: 'Counts wrongly', quote: undefined }),
    bug({ line: 40, title: 'Misquoted', quote: `let other = '${TOKEN}'` }),
  );
  const { pull_request } = world.open(script, { 'count.js': `${line}\n${BUGGY}` });

  const { result } = await world.review({ pull_request });

  expect(result.findings.filter(({ blocks }) => blocks)).toHaveLength(2);
  const published = [...world.repo.comments(pull_request), ...world.repo.inlineComments(pull_request)];
  expect(published).toHaveLength(2);
  expect(JSON.stringify([result, published])).not.toContain(TOKEN.slice(-12));
});
