import { type CheckRun, LOGINS, stamp, timestamp, type WorkflowRun } from './model.ts';
import type { Repo } from './repo.ts';

export type Conclusion =
  'pending' | 'success' | 'failure' | 'neutral' | 'cancelled' | 'skipped' | 'timed_out' | 'action_required';

const EXIT = 'Process completed with exit code 1.';

const progress = (conclusion: string) =>
  conclusion === 'pending' ? { status: 'in_progress', conclusion: undefined } : { status: 'completed', conclusion };

/** A runner starts with a byte order mark, stamps each line, and goes on to clean up after the step that failed. */
function logOf(printed: string, failed: boolean): string {
  const lines = ['##[group]Run npm test', '##[endgroup]', ...printed.split('\n')];
  if (failed) lines.push(`##[error]${EXIT}`);
  lines.push('Post job cleanup.', 'Cleaning up orphan processes');
  const time = timestamp().replace('Z', '.0000000Z');
  return `\ufeff${lines.map((line) => `${time} ${line}\n`).join('')}`;
}

/** GitHub Actions in one repository. A workflow run and its jobs move apart from each other, as they do on GitHub. */
export class Actions {
  readonly runs: WorkflowRun[] = [];
  /** How a failed job ends when it is run again. */
  secondRun: (job: CheckRun) => Conclusion = () => 'failure';
  /** The files of the workflows that are turned off. */
  disabled: string[] = [];
  readonly #repo: Repo;

  constructor(repo: Repo) {
    this.#repo = repo;
  }

  /** The run is queued, and lists no job yet. */
  start(sha: string, name: string, { event = 'pull_request', file = `${name}.yml` } = {}): WorkflowRun {
    const run = { ...stamp(), head_sha: sha, name, path: `.github/workflows/${file}`, event, status: 'queued' };
    this.runs.push(run);
    return run;
  }

  setState(run: WorkflowRun, conclusion: Conclusion | 'startup_failure') {
    Object.assign(run, progress(conclusion), { updatedAt: timestamp() });
  }

  /** A job has no `output`. What it printed is in its log, and its annotation says only that it failed. */
  setJob(workflow: WorkflowRun, name: string, conclusion: Conclusion, printed = '') {
    const failed = conclusion === 'failure';
    return this.#repo.addCheckRun({
      head_sha: workflow.head_sha,
      name,
      ...progress(conclusion),
      author: LOGINS.ci,
      workflow,
      annotations: failed ? [{ path: '.github', line: 1, level: 'failure', message: EXIT }] : [],
      log: logOf(printed, failed),
    });
  }

  rerunFailedJobs(run: WorkflowRun) {
    run.attempt = (run.attempt ?? 1) + 1;
    const failed = this.jobs(run).filter(({ conclusion }) => !/success|neutral|skipped/.test(conclusion ?? ''));
    const ends = failed.map(this.secondRun);
    this.setState(
      run,
      ends.find((end) => end === 'pending') ?? ends.find((end) => end !== 'success') ?? ends[0] ?? 'failure',
    );
    for (const [place, job] of failed.entries())
      this.#repo.addCheckRun({ ...job, ...stamp(), ...progress(ends[place] ?? 'failure') });
  }

  /** The latest of each name. */
  jobs(workflow: WorkflowRun) {
    const all = this.#repo.checkRuns.filter((run) => run.workflow === workflow);
    return [...new Map(all.map((job) => [job.name, job])).values()];
  }
}
