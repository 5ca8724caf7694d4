import { resultOf, reviewPartition, reviewSubject, reviews } from '../../shared/review/records.ts';
import { putLarge } from '../../shared/store/large.ts';

const [HEAD, BASE] = ['a'.repeat(40), 'b'.repeat(40)];
const SOURCES = { head: [HEAD, HEAD], base: [BASE, BASE], new_tests: [BASE, HEAD], old_tests: [HEAD, BASE] };

export function aCheckRun(kind, ending, fields = {}) {
  const [code, tests] = SOURCES[kind];
  const log = ending === 'passed' ? undefined : `The log of ${kind}`;
  return { kind, code, tests, ending, seconds: 12.3, log, ...fields };
}

export const checkLane = (runs, command = 'npm test') => ({ name: 'check', outcome: 'COMPLETED', command, runs });

export const NOTICE = "Tested behaviour changed: the base's tests fail on this code.";

/** The result, as if its head had passed a check that shows a change of tested behaviour. */
export const withChangedBehaviour = (result) => ({
  ...result,
  lanes: [
    checkLane([aCheckRun('head', 'passed'), aCheckRun('new_tests', 'failed'), aCheckRun('old_tests', 'failed')]),
    ...result.lanes,
  ],
  notices: [NOTICE],
});

/** The result, as if its head had failed a check that the base passes. */
export const withFailedCheck = (result, log = 'The log of head', command = undefined) => ({
  ...result,
  verdict: 'FAIL',
  lanes: [checkLane([aCheckRun('head', 'failed', { log }), aCheckRun('base', 'passed')], command)],
  findings: [
    {
      ...{ id: 'f-00000000', file: '', line: null, severity: 'high', title: 'The check fails', detail: log },
      ...{ lanes: ['check'], verification: 'verified', blocks: true },
    },
  ],
});

export async function rewriteResult(services, ref, change) {
  const doc = await reviews.read(services, ref);
  const changed = change(await resultOf(services, doc.value));
  const result = await putLarge(services, reviewPartition(reviewSubject(doc.value)), changed);
  await doc.update((review) => ({ ...review, result }));
}
