/** Any other program, and the repository's `setup` and `check`. */
import { inMegabytes, LIMITS } from '../../shared/base/limits.ts';
import { SECOND } from '../../shared/base/time.ts';
import { PROXIES, pick } from '../confine/environment.ts';
import { type Confined, inSandbox } from '../confine/sandbox.ts';
import { excerpt } from '../program/output.ts';
import { describeExit, type Exit } from '../program/run.ts';
import type { Launch, Outcome, Turn } from './job.ts';

/** `EX_TEMPFAIL` of sysexits.h. */
const TRY_LATER = 75;

/** One that was turned away at the door asks to try later within this time. */
const REFUSAL_MS = 30 * SECOND;

/** A `command` does not say whether a model answered it. */
export const hasCommandWorked = ({ code, awakeMs }: Exit): boolean =>
  awakeMs !== undefined && (code !== TRY_LATER || awakeMs > REFUSAL_MS);

type HostFiles = Pick<Confined, 'reachedFile' | 'refusedFile'>;

function start(argv: string[], { place, env, named, shell, bounds, sockets }: Turn, hostFiles?: HostFiles) {
  const own = { ...shell, ...pick(env, named) };
  const given = { ...pick(env, [PROXIES]), ...own };
  if (!bounds) return { argv, cwd: place.clone, env: given };
  return { ...inSandbox({ argv, cwd: place.clone, env: own, bounds, ...hostFiles }, env, sockets), given };
}

const describeFailure = (name: string, exit: Exit, { stdout, stderr }: { stdout: string; stderr: string }) =>
  [`${name} ${describeExit(exit)}.`, excerpt(stdout), excerpt(stderr)].filter(Boolean).join('\n');

export const launchCommand = (name: string, argv: string[], turn: Turn): Launch => ({
  ...start(argv, { ...turn, shell: { ...turn.shell, JULES_AGENT_JOB: turn.kind } }),
  conclude(exit, printed): Outcome {
    const reason = describeFailure(name, exit, printed);
    if (exit.code === TRY_LATER) return { outcome: 'blocked', cause: 'limit', reason };
    // A report that was cut cannot count, since the lost part may hold an objection.
    if (turn.kind === 'review' && printed.isCut) {
      const tooLarge = `${name} printed a report of more than ${inMegabytes(LIMITS.reportChars)}.`;
      return { outcome: 'failed', reason: tooLarge, for_good: true };
    }
    return exit.code === 0 ? { outcome: 'done', words: printed.stdout } : { outcome: 'failed', reason };
  },
});

export const launchSetup = (command: string, turn: Turn, reachedFile?: string): Launch => ({
  ...start(['/bin/sh', '-c', command], turn, { reachedFile }),
  conclude: (exit, printed) =>
    exit.code === 0
      ? { outcome: 'done', words: '' }
      : { outcome: 'failed', reason: describeFailure('`setup`', exit, printed) },
});

/**
 * With `CI` set, test runners neither ask nor watch for changes. One stream keeps the log in order.
 * Several lines get `-e`, as in a workflow's step: without it, only the last could fail the check.
 */
export const launchCheck = (command: string, turn: Turn, refusedFile: string): Launch => ({
  ...start(
    ['/bin/sh', command.includes('\n') ? '-ec' : '-c', `exec 2>&1\n${command}`],
    { ...turn, shell: { ...turn.shell, CI: 'true' } },
    { refusedFile },
  ),
  mostBytes: LIMITS.checkOutputBytes,
  keptBytes: LIMITS.reportChars,
  conclude: (exit) =>
    exit.code === 0
      ? { outcome: 'done', words: '' }
      : { outcome: 'failed', reason: `\`check\` ${describeExit(exit)}.` },
});
