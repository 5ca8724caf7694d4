import { ServiceError } from '../../../../../shared/base/errors.ts';
import { iso, MINUTE, SECOND } from '../../../../../shared/base/time.ts';
import { ACTIONS_APP, currentChecks } from '../../../../../shared/github/ci-rules.ts';
import { failSmokeTest, failUnitTests, linesWith } from '../code.ts';

const COPILOT = 'copilot-pull-request-reviewer';
const BASE_CI_MS = 10 * MINUTE;

/** Each workflow has one job. */
export const UNIT_TESTS = { name: 'unit-tests', file: '.github/workflows/ci.yml' };
const SMOKE_TEST = { name: 'smoke-test', file: '.github/workflows/deploy.yml' };
const ON_REVIEW = { name: 'answer-mentions', file: '.github/workflows/mentions.yml' };
const COPILOTS_REVIEW = { name: COPILOT, file: `dynamic/${COPILOT}/${COPILOT}` };

export const WORKFLOW_FILES = {
  [UNIT_TESTS.file]: 'on: { pull_request: {}, push: { branches: [main] } }',
  [SMOKE_TEST.file]: 'on: { push: { branches: [main] } }',
  [ON_REVIEW.file]: 'on: pull_request_review',
};

/** GitHub Actions. A run is not listed until it starts, and a second attempt tests the same tree as the first. */
export function simulatedActions(sim, emit) {
  const runs = [];
  let jobs = 0;

  const failuresOf = ({ failures = [], isFlaky, attempt }) => (isFlaky && attempt === 1 ? ['Timed out'] : failures);
  function outcomeOf(run) {
    if (!run.endedAt) return 'in_progress';
    return run.isSkipped ? 'skipped' : failuresOf(run).length > 0 ? 'failure' : 'success';
  }

  async function runAttempt(run) {
    Object.assign(run, { attempt: run.attempt + 1, job: ++jobs, startedAt: iso(), endedAt: '' });
    emit({ kind: 'commit', sha: run.sha });
    await sim.sleep(run.ms);
    run.endedAt = iso();
    sim.trace('ci', run.name, run.event, run.sha.slice(0, 7), outcomeOf(run), failuresOf(run));
    emit({ kind: 'commit', sha: run.sha });
  }

  const start = (workflow, { lateMs = 0, ...about }) =>
    sim.spawn(async () => {
      await sim.sleep(lateMs);
      runs.push({ ...workflow, ...about, id: runs.length + 1, attempt: 0 });
      await runAttempt(runs.at(-1));
    });

  /** The real client's rules decide which runs count. */
  function checks(sha) {
    const listed = runs
      .filter((run) => run.sha === sha)
      .map((run) => ({ ...run, suite: run.id, outcome: outcomeOf(run), finished: run.endedAt !== '' }));
    return currentChecks(
      listed.map((run) => ({ ...run, id: run.job, app: ACTIONS_APP, output: '' })),
      listed,
    );
  }

  return {
    api: {
      checks,
      disabledWorkflows: () => [],
      rerunFailedJobs(id) {
        if (!runs[id - 1].endedAt) throw new ServiceError('rejected', 'This workflow is already running');
        sim.spawn(() => runAttempt(runs[id - 1]));
      },
      explainFailure({ id }) {
        const logs = runs.filter(({ job }) => job === id).map((run) => ({ text: failuresOf(run).join('\n') }));
        return { annotations: '', logs };
      },
    },

    hasPassed(sha) {
      const latest = runs.findLast((run) => run.sha === sha && run.file === UNIT_TESTS.file);
      return latest !== undefined && outcomeOf(latest) === 'success';
    },

    /** `tree` is the trial merge with the base as that stands now. */
    testPull({ head: sha, task, authors }, tree) {
      if (task.spentCopilot)
        start(COPILOTS_REVIEW, { sha, event: 'dynamic', ms: MINUTE, failures: ['The quota is spent'] });
      if (linesWith(tree, 'unchecked').some((line) => line.includes(task.name))) return;
      const quirks = { lateMs: task.ciLateMs, isFlaky: task.flaky === 'pull' && authors.size === 1 };
      start(UNIT_TESTS, { sha, event: 'pull_request', ms: task.ciMs, failures: failUnitTests(tree), ...quirks });
    },
    /** `task` is the one whose merge this is, if any. */
    testBase(sha, tree, task) {
      const push = { sha, event: 'push', ms: BASE_CI_MS };
      start(UNIT_TESTS, { ...push, failures: failUnitTests(tree), isFlaky: task?.flaky === 'base' });
      start(SMOKE_TEST, { ...push, failures: failSmokeTest(tree) });
    },
    answerReview: ({ head: sha }) =>
      start(ON_REVIEW, { sha, event: 'pull_request_review', ms: SECOND, isSkipped: true }),
  };
}
