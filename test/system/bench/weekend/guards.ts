const MERGING = 'shared/task/merging';
const INTAKE = 'shared/commands/intake';

/** Each takes one guard out of the source, to show that the team's weekend then misses a goal. */
export const GUARDS = {
  holds: [`${MERGING}/merge-rules.ts`, /^ {4}hold,$/m, ''],
  'late-ci': [`${MERGING}/merge-rules.ts`, /missingCi\(task, facts, patience\),/, ''],
  'our-merges': [`${MERGING}/ci-obstacles.ts`, /if \(missedMerge\) return/, 'if (false) return'],
  'red-base': ['shared/task/ci/base.ts', /(export function blameOnBase.*)/, '$1 return;'],
  'second-run': ['shared/task/ci/rerun.ts', /if \(!mayAllRunAgain\(red\)\) return/, 'if (true) return'],
  'skipped-job': ['shared/task/ci/expected.ts', /startedByPush\(old\)(.*)isDue\(check, pushedPaths\)/s, 'old$1true'],
  'review-bots': ['shared/github/ci-rules.ts', /REVIEW_BOTS\.has\(name\.toLowerCase\(\)\)/, 'false'],
  'merge-message': [`${MERGING}/call-merge.ts`, /wordingOfMerge\(task, pull, method\)/, 'undefined'],
  'watched-base': ['shared/task/run/follow-base.ts', /if \(broken\.length > 0\)/, 'if (false)'],
  breakdown: ['shared/task/coding/poll.ts', /if \(breakdown\) return/, 'if (false) return'],
  'skipped-issues': [`${INTAKE}/take.ts`, /if \(reason\) return/, 'if (false) return'],
  'issue-comments': [`${INTAKE}/request.ts`, /await remarksAmong\(github, comments\)/, '[]'],
  'closed-issue': ['shared/task/coding/issue-check.ts', /if \(ending\)/, 'if (false)'],
};

/** The same, for the weekend with limits. */
export const LIMIT_GUARDS = {
  'next-agent': ['shared/agents/jobs.ts', /, \.\.\.nextAgents\]/, ']'],
  budget: ['shared/agents/usage/budget.ts', / - sumOf\(spentInLastDay\(usage\)\)/, ''],
};
