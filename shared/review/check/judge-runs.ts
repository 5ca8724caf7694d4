/** What the runs of a `check` say of a change. */

import type { CheckRun } from '../../agents/check-run.ts';
import { inMegabytes, LIMITS } from '../../base/limits.ts';
import { cut, oneLine, shortSha } from '../../base/text.ts';
import { CHECK } from '../../settings/lane-kinds.ts';
import { partOf } from '../corners/parts.ts';
import { type Claim, isBlocking, isCheck, type LaneResult, type LaneSummary } from '../findings/result.ts';
import { maskCredentials } from '../findings/secrets/credentials.ts';
import { causeIn } from './log.ts';

export const LANES_NOT_STARTED = "The agents' lanes were not started, since the check failed.";

/** The command as it may be shown. It can set a variable to a secret. */
export const maskCommand = (command: string) => maskCredentials(command, {});

const shown = (command: string) => `\`${cut(oneLine(maskCommand(command)), 100)}\``;
const listHosts = (hosts: string[]) => cut(hosts.join(', '), 150);

/** A check that could not be carried out. */
export const unfinishedCheck = (command: string, reason: string): LaneResult => ({
  ...{ name: CHECK, outcome: 'FAILED', command: maskCommand(command), findings: [], fixed: [] },
  reason: `The check could not be run. ${reason}`,
});

function describeStop({ ending, log = '', seconds }: CheckRun): string | undefined {
  if (ending === 'not_set_up')
    return `could not be set up: ${cut(oneLine(causeIn(log)), 200)} Mend \`setup\`, or what it installs.`;
  if (ending === 'hung')
    return `hung, and was stopped after ${Math.round(seconds)} s. If it needs longer, raise job_minutes.`;
  if (ending === 'flooded')
    return `flooded: it printed more than ${inMegabytes(LIMITS.checkOutputBytes)} or filled the disk, and was stopped.`;
}

/** Why the runs are neither a pass nor the author's fault. */
function findDoubt([first, base]: CheckRun[]): string | undefined {
  if (!first) return 'gave no result.';
  const stop = describeStop(first);
  if (stop || first.ending === 'passed') return stop;
  // What the base asks for in vain, and passes without, is not the cause.
  const needless = base?.ending === 'passed' ? (base.unreached ?? []) : [];
  const needed = first.unreached?.filter((host) => !needless.includes(host)) ?? [];
  const network = `needs the network: it could not reach ${listHosts(needed)}. Have \`setup\` fetch what it needs, or add the host to allowed_hosts and reach it through HTTPS_PROXY.`;
  if (base?.ending === 'passed') return needed.length > 0 ? `failed, and ${network}` : undefined;
  const cause = needed.length > 0 ? `It ${network}` : 'The base may be broken, or the sandbox may be the cause.';
  const onBase = base?.ending === 'failed' ? 'fails' : 'does not finish';
  return `failed, and ${onBase} on the base (${shortSha(base?.code ?? '')}) too. ${cause}`;
}

const failure = (command: string, { log }: CheckRun): Claim => ({
  ...{ file: '', line: null, severity: 'high', category: 'check' },
  title: `${shown(command)} fails, and passes on the base`,
  detail: log,
  fix: 'Find the cause and fix it. Do not skip, weaken or remove a test to make it pass.',
});

const provesNothing = (paths: string[]): Claim => ({
  ...{ file: paths.find((path) => partOf(path) === 'test') ?? '', line: null, severity: 'medium', category: 'check' },
  title: 'The new tests prove nothing: they pass without the change',
  detail: "The check passes on the base's code with these tests.",
  fix: 'Unless the change is meant to alter no behaviour, add a test that fails without it.',
});

/** `paths` are the change's files. */
export function judgeRuns(command: string, runs: CheckRun[], paths: string[]): LaneResult {
  const lane = { name: CHECK, command: maskCommand(command), runs, fixed: [] };
  const doubt = findDoubt(runs);
  if (doubt) return { ...lane, outcome: 'NEEDS_HUMAN', reason: `The check ${shown(command)} ${doubt}`, findings: [] };
  const findings = runs.flatMap((run) => {
    if (run.kind === 'head' && run.ending === 'failed') return [failure(command, run)];
    return run.kind === 'new_tests' && run.ending === 'passed' ? [provesNothing(paths)] : [];
  });
  return { ...lane, outcome: 'COMPLETED', findings };
}

export const failsCheck = (lane: LaneResult): boolean => isCheck(lane) && lane.findings.some(isBlocking);

/** The check gave no answer, and a newer base might let it. */
export const blamesBase = (lane: LaneSummary): boolean =>
  isCheck(lane) && lane.runs?.some(({ kind, ending }) => kind === 'base' && ending !== 'passed') === true;

/** What the lanes and the receipt are told of the runs. */
export function noticesOfCheck(lanes: LaneSummary[]): string[] {
  const old = lanes.find(isCheck)?.runs?.find(({ kind }) => kind === 'old_tests');
  if (!old || old.ending === 'passed') return [];
  return [
    old.ending === 'failed'
      ? "Tested behaviour changed: the base's tests fail on this code."
      : "Tested behaviour may have changed: the base's tests did not finish on this code.",
  ];
}
