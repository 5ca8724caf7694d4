import { expect, test } from 'vitest';
import { cleanResult } from '../../runner/secrets.ts';
import { judgeRuns } from '../../shared/review/check/judge-runs.ts';
import { cleanRun } from '../../shared/review/check/log.ts';
import { testSession } from '../support/session.ts';

/** What the lane makes of a check job on `change`. */
async function judge(command, change = { 'src/price': '6' }) {
  const { repo, job } = await testSession({ 'src/price': '5', 'test/price': '5' });
  const merge_base = repo.head();
  repo.commit('work', change, { from: 'main' });
  const result = await job('', { kind: 'check', commit: repo.head('work'), check: { command, merge_base } });
  expect(result).toMatchObject({ outcome: 'done' });
  const runs = result.runs.map((run) => cleanRun(run, {}));
  return judgeRuns(command, runs, Object.keys(change));
}

const TESTS = 'cmp src/price test/price';

test('a failure is shown though far more output follows it than a job hands in', async () => {
  const { findings } = await judge(`${TESTS} && exit; printf 'not ok 1 - refund\\n  actual: 41\\n'; seq 60000; exit 1`);
  expect(findings[0].detail).toMatch(/not ok 1 - refund\n {2}actual: 41\n.*60000\n`check` exited with code 1\.$/s);
});

test("a failing test that only speaks of a network error is the author's to mend", async () => {
  const { findings } = await judge(`${TESTS} || { echo "expected code to be 'ENOTFOUND'"; exit 1; }`);
  expect(findings).toMatchObject([{ severity: 'high' }]);
});

test('a host that a program looked up by itself is named, apart from one that the base passes without', async () => {
  const lookUp = (host) => `echo 'Error: getaddrinfo EAI_AGAIN ${host}'`;
  const { reason } = await judge(`${lookUp('stats.test')}; ${TESTS} || { ${lookUp('rates.test')}; exit 1; }`);
  expect(reason).toContain('needs the network: it could not reach rates.test.');
});

test('a run that loses its clone, as one that fills the disk does, leaves the next one a new clone', async () => {
  const { runs } = await judge(`${TESTS} || { rm -rf "$PWD"; exit 1; }`, {
    'src/price': '6',
    'test/price': '6',
  });
  expect(runs.map(({ ending }) => ending)).toEqual(['passed', 'failed', 'failed']);
});

test('a change that only takes tests out has no new tests to prove', async () => {
  const { runs, findings } = await judge('true', { 'src/price': '6', 'test/price': '' });
  expect([runs.map(({ kind }) => kind), findings]).toEqual([['head', 'old_tests'], []]);
});

test("a secret that only the runner knows is not handed in as a host's name", () => {
  const secret = 'wintermute.corp.test';
  const { runs } = cleanResult({ outcome: 'done', words: '', runs: [{ unreached: [secret] }] }, [secret]);
  expect(runs[0].unreached).toEqual(['[redacted]']);
});
