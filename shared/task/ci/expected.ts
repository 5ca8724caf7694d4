/** No call to GitHub says whether a commit has no CI or only none yet, so we work out which checks are still to come. */

import { isReviewer } from '../../github/ci-rules.ts';
import type { Check } from '../../github/github.ts';
import { hasReported, isFromPush, namesOf, startedByPush } from './checks.ts';
import type { CiConfig } from './config.ts';
import { type Push, startsOn } from './triggers.ts';

export interface Expectations {
  config: CiConfig;
  push: Push;
  /** The checks on the base's head. */
  onBase: Check[];
  /** By the base branch's rules. */
  required: string[];
  /** The pull request's earlier heads, each with the paths that were pushed since. */
  earlier: { head: string; checks: Check[]; pushedPaths?: string[] }[];
}

/** A job that a review started, only to skip it, says nothing of what a push starts. */
const reportsAmong = (checks: Check[]) =>
  checks.filter((check) => check.state !== 'unreadable' && (isFromPush(check) || !check.wasSkipped));

/** The names of the checks that an earlier head had, and that have not reported on this one. */
export function checksToComeAgain(checks: Check[], { config, push, earlier }: Expectations): string[] {
  function isDue({ state, workflow, source }: Check, pushedPaths?: string[]): boolean {
    if (!workflow) return true;
    // With no workflow to go by, only a job that ended has a name that will come again.
    if (!workflow.file) return source !== undefined && (state === 'success' || state === 'failure');
    // A push that leaves a check out mends nothing that the check had found.
    const since = { ...push, pushedPaths: state === 'success' ? pushedPaths : undefined };
    const passedOnce = state === 'success' ? ['synchronize'] : undefined;
    return startsOn(config.workflows.get(workflow.file), since, passedOnce) !== 'no';
  }
  // Newest first, since a check's latest result is the one that counts.
  const latest: { check: Check; pushedPaths?: string[] }[] = [];
  for (const { checks: old, pushedPaths } of earlier.toReversed()) {
    const seen = [...reportsAmong(checks), ...latest.map(({ check }) => check)];
    latest.push(...startedByPush(old).flatMap((check) => (hasReported(check, seen) ? [] : { check, pushedPaths })));
  }
  return namesOf(latest.filter(({ check, pushedPaths }) => isDue(check, pushedPaths)).map(({ check }) => check));
}

const nameOfFile = (file: string) => file.replace('.github/workflows/', '');

/** The names of the checks, or of the files that set them up, that should have started on this head and have not. */
export function checksToStart(checks: Check[], { config, push, onBase, required }: Expectations): string[] {
  const reported = reportsAmong(checks);
  const hasAny = reported.some(isFromPush);
  // Without access to Actions, nobody can tell which workflow a job belongs to.
  const mayHaveReported = (file: string) =>
    reported.some(({ workflow }) => workflow && (workflow.file ?? file) === file);
  const workflows = [...config.workflows]
    .filter(
      ([file, on]) => !mayHaveReported(file) && (hasAny ? ['yes'] : ['yes', 'maybe']).includes(startsOn(on, push)),
    )
    .map(([file]) => nameOfFile(file));
  const unreported = required.filter((name) => !isReviewer(name) && !reported.some((check) => check.name === name));
  if (hasAny) return [...workflows, ...unreported];

  // These show that there is CI, but not which of it a pull request gets. The base's workflows have had their say above.
  const others = startedByPush(onBase).filter(({ workflow }) =>
    workflow?.file ? !config.workflows.has(workflow.file) : !workflow || config.workflows.size === 0,
  );
  return [...new Set([...workflows, ...config.others, ...unreported, ...namesOf(others)])];
}
