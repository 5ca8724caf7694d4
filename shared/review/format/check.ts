/** The `check` lane's runs in words, the same in every format. The page loads this, so it needs neither zod nor Node. */
import type { CheckRun } from '../../agents/check-run.ts';
import { cut, shortSha } from '../../base/text.ts';
import type { Finding, ReviewResult } from '../findings/result.ts';
import { isBlocking } from '../findings/severity.ts';

const MOST_HOSTS = 3;
const HOST_CHARS = 100;
/** For a place where nothing can be folded away. */
const SHORT_LOG = { lines: 12, chars: 1200 };

export interface Check {
  command: string;
  runs: CheckRun[];
}

/** Undefined where the review ran no `check`. */
export function checkOf(result: Pick<ReviewResult, 'lanes'> | null | undefined): Check | undefined {
  const { command = '', runs } = result?.lanes.find((lane) => lane.runs?.length) ?? {};
  return runs && { command, runs };
}

/** The finding of a head that failed the check. Its `detail` is the end of the log, and no prose. */
export const holdsLog = (finding: Finding): boolean =>
  !finding.file && finding.lanes.includes('check') && isBlocking(finding) && Boolean(finding.detail);

const SUBJECTS: Record<CheckRun['kind'], (code: string, tests: string) => string> = {
  head: (code) => `The head (${code})`,
  base: (code) => `The base (${code})`,
  new_tests: (code, tests) => `The base's code (${code}) with the head's tests (${tests})`,
  old_tests: (code, tests) => `The head's code (${code}) with the base's tests (${tests})`,
};

const ENDINGS: Record<CheckRun['ending'], string> = {
  passed: 'passed in',
  failed: 'failed in',
  hung: 'hung, and was stopped after',
  flooded: 'printed too much, and was stopped after',
  not_set_up: 'could not be set up, and ended after',
};

/** New tests prove a change by failing without it. */
const isAsExpected = ({ kind, ending }: CheckRun) => ending === (kind === 'new_tests' ? 'failed' : 'passed');

function describeExpectation(run: CheckRun): string {
  const mustFail = run.kind === 'new_tests';
  if (run.ending !== 'passed' && run.ending !== 'failed') return ', so it proves nothing';
  if (isAsExpected(run)) return mustFail ? ', as expected without the change' : ', as expected';
  return mustFail ? ', but was expected to fail without the change' : ', but was expected to pass';
}

function describeUnreached({ unreached = [] }: CheckRun): string {
  const named = unreached.slice(0, MOST_HOSTS).map((host) => cut(host, HOST_CHARS));
  const more = unreached.length > MOST_HOSTS ? ` and ${unreached.length - MOST_HOSTS} more` : '';
  return named.length > 0 ? ` It could not reach ${named.join(', ')}${more}.` : '';
}

function describeRun(run: CheckRun): string {
  const subject = SUBJECTS[run.kind](shortSha(run.code), shortSha(run.tests));
  const seconds = Number(run.seconds.toFixed(run.seconds < 10 ? 1 : 0));
  return `${subject} ${ENDINGS[run.ending]} ${seconds} s${describeExpectation(run)}.${describeUnreached(run)}`;
}

export interface ShownRun {
  text: string;
  asExpected: boolean;
  log?: string;
}

/** A run has its log only if it did not end as expected, and none of the findings that are shown `beside` it holds that. */
export function listRuns({ runs }: Check, beside: Finding[] = []): ShownRun[] {
  return runs.map((run) => {
    const asExpected = isAsExpected(run);
    const isHeld = run.kind === 'head' && beside.some(holdsLog);
    return { text: describeRun(run), asExpected, log: (!asExpected && !isHeld && run.log?.trimEnd()) || undefined };
  });
}

/** A test runner says last what went wrong, so it is the start that goes. */
export function shortLog(log: string, most = SHORT_LOG): string {
  const lines = log.slice(-most.chars).split('\n').slice(-most.lines);
  const end = lines.join('\n').replace(/^[\udc00-\udfff]/, '');
  return end.length < log.length ? `…\n${end}` : log;
}
