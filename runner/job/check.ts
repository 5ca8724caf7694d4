/** The `check` job: it runs the repository's command on the head, and then on the trees that say what that result is worth. */

import { chmod, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { CheckRun } from '../../shared/agents/check-run.ts';
import type { JobResult } from '../../shared/agents/protocol.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { printable } from '../../shared/base/text.ts';
import { SECOND } from '../../shared/base/time.ts';
import { excerptLog } from '../../shared/review/check/log.ts';
import { runCheck } from '../agent.ts';
import { isFolder, makeReadable, remove } from '../folders.ts';
import { commitOf, treeOf } from '../git/trees.ts';
import { listMixedTrials, type Trial } from './mixed-trees.ts';
import { type Preparation, prepareClone } from './prepare.ts';
import type { Session } from './session.ts';
import { listUntracked, removeUntracked } from './snapshot.ts';
import { listUnreached } from './unreached.ts';

export interface Checking extends Pick<Preparation, 'machine' | 'session' | 'setup' | 'watch'> {
  command: string;
  /** The base branch, and its head, on whose files `setup` runs first. */
  base: { name: string; head: string };
  head: string;
  mergeBase: string;
}

/** A test of a fixed endless loop hangs on the base's code, and must not use up the job's time. */
const minutesOfMixedRun = ({ seconds }: CheckRun) => 1 + (5 * seconds) / 60;

/** What one tree has built must not be tested as the next one's. Gives a function that removes what is made from now on. */
async function markFolders(session: Session): Promise<() => Promise<void>> {
  const { git, place } = session;
  const [inClone, inTmp] = [new Set(await listUntracked(git)), new Set(await readdir(place.tmp))];
  return async () => {
    // A run that fills the disk loses its folders.
    if (![place.clone, place.home, place.tmp].every(isFolder)) return session.startAfresh();
    await Promise.all([makeReadable(place.clone), chmod(place.home, 0o700), chmod(place.tmp, 0o700)]);
    await removeUntracked(session, (path) => !inClone.has(path));
    for (const name of await readdir(place.tmp)) if (!inTmp.has(name)) await remove(join(place.tmp, name));
  };
}

function endingOf(result: Extract<JobResult, { outcome: 'done' | 'failed' }>): CheckRun['ending'] {
  if (result.outcome === 'done') return 'passed';
  return result.timed_out ? 'hung' : result.for_good ? 'flooded' : 'failed';
}

/** Gives a function that runs the check on one tree after another. A `JobResult` from it ends the job. */
function openTrials({ command, base, ...checking }: Checking) {
  const { machine, session, watch } = checking;
  const { git, place } = session;
  let undoLastRun = async () => {};

  return async ({ tree, ...trial }: Trial, mostMinutes = Infinity): Promise<CheckRun | JobResult> => {
    await undoLastRun();
    const commit = trial.code === trial.tests ? trial.code : await commitOf(git, tree, [trial.code]);
    const view = { order: { base: base.name }, base: base.head, parents: [commit] as [string] };
    const ready = await prepareClone({ ...checking, tree, view, buildsAfresh: true });
    const notSetUp = { ...trial, ending: 'not_set_up', seconds: 0 } as const;
    if ('ended' in ready) {
      if (ready.ended.outcome !== 'failed') return ready.ended;
      const onBase = ready.isOnBase && { kind: 'base' as const, code: base.head, tests: base.head };
      return { ...notSetUp, ...onBase, log: ready.ended.reason };
    }
    session.save({ prepared: ready.prepared });
    if (ready.setupFailure) return { ...notSetUp, log: ready.setupFailure };

    undoLastRun = await markFolders(session);
    const [left, startedAt] = [watch(), performance.now()];
    const limited = { ...left, minutes: Math.min(left.minutes, mostMinutes) };
    const {
      result,
      stdout = '',
      refused,
    } = await runCheck(machine, place, { command, hosts: ready.prepared.hosts }, limited);
    if (result.outcome !== 'done' && result.outcome !== 'failed') return result;
    const output = printable(stdout);
    const unreached = listUnreached(refused, output);
    return {
      ...trial,
      ending: endingOf(result),
      seconds: Math.round((10 * (performance.now() - startedAt)) / SECOND) / 10,
      ...(unreached.length > 0 && { unreached }),
      ...(result.outcome === 'failed' && {
        log: excerptLog(`${output}\n${result.reason}`.trim(), LIMITS.messageChars),
      }),
    };
  };
}

/** The base is run only to explain a failure, and the mixed trees only after a pass. */
export async function checkChange(checking: Checking): Promise<JobResult> {
  const { session, head, mergeBase } = checking;
  const run = openTrials(checking);
  const whole = async (kind: 'head' | 'base', commit: string): Promise<Trial> => ({
    kind,
    code: commit,
    tests: commit,
    tree: await treeOf(session.git, commit),
  });

  const first = await run(await whole('head', head));
  if ('outcome' in first) return first;
  const runs = [first];
  const trials =
    first.ending === 'passed'
      ? await listMixedTrials(session.git, head, mergeBase)
      : first.ending === 'failed'
        ? [await whole('base', mergeBase)]
        : [];
  for (const trial of trials) {
    const next = await run(trial, trial.kind === 'base' ? undefined : minutesOfMixedRun(first));
    if ('outcome' in next) return next;
    runs.push(next);
  }
  return { outcome: 'done', words: '', runs };
}
