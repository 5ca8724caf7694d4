import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { encodePath, unlessMissing } from '../base/http.ts';
import { ACTIONS_APP, currentChecks, isReviewer, type Job, type Workflow } from './ci-rules.ts';
import type { Check } from './github.ts';
import { type Rest, Text } from './rest.ts';

const App = z
  .object({ slug: Text })
  .nullish()
  .transform((app) => app?.slug ?? '');
const Progress = z.object({ id: z.int().default(0), status: Text, conclusion: Text });

const progressOf = ({ id, status, conclusion }: z.infer<typeof Progress>) => ({
  id,
  finished: status === 'completed',
  outcome: status === 'completed' ? conclusion : status,
});

const CheckRun = Progress.extend({
  name: z.string(),
  app: App,
  check_suite: z.object({ id: z.int().optional() }).nullish(),
  started_at: Text,
  completed_at: Text,
  html_url: Text,
  output: z.object({ title: Text, summary: Text, text: Text }).nullish(),
}).transform(
  (run): Job => ({
    ...progressOf(run),
    name: run.name,
    // The rules for Actions are the stricter ones, so they apply where no App is named.
    app: run.app || ACTIONS_APP,
    suite: run.check_suite?.id,
    startedAt: run.started_at,
    endedAt: run.completed_at,
    url: run.html_url || undefined,
    output: [run.output?.title, run.output?.summary, run.output?.text].filter(Boolean).join('\n\n'),
  }),
);
const Jobs = z.object({ jobs: z.array(CheckRun) }).transform((page) => page.jobs);
const CheckRuns = z.object({ check_runs: z.array(CheckRun) }).transform((page) => page.check_runs);

const WorkflowRun = Progress.extend({
  name: Text,
  path: Text,
  event: Text,
  check_suite_id: z.int().optional(),
  run_attempt: z.int().optional(),
  run_started_at: Text,
  html_url: Text,
}).transform(
  (run): Workflow => ({
    ...progressOf(run),
    name: run.name || run.path || `workflow run ${run.id}`,
    // The path may end in the ref that the file was read from.
    file: run.path.replace(/(\.ya?ml)@.*/, '$1') || run.name || undefined,
    attempt: run.run_attempt,
    event: run.event,
    suite: run.check_suite_id,
    startedAt: run.run_started_at,
    url: run.html_url || undefined,
  }),
);
const WorkflowRuns = z.object({ workflow_runs: z.array(WorkflowRun) }).transform((page) => page.workflow_runs);

/** Each workflow run has a suite. Other Apps get one too, and leave it queued for ever if they have nothing to say. */
const ActionsSuites = z
  .object({ check_suites: z.array(Progress.extend({ app: App, created_at: Text })) })
  .transform((page) =>
    page.check_suites
      .filter(({ app }) => app === ACTIONS_APP)
      .map(
        (suite): Workflow => ({
          ...progressOf(suite),
          name: `an Actions workflow (check suite ${suite.id})`,
          suite: suite.id,
          startedAt: suite.created_at,
        }),
      ),
  );

const Status = z.object({ context: z.string(), state: z.string(), description: Text, target_url: Text }).transform(
  ({ context, state, description, target_url }): Check => ({
    name: context,
    state: state === 'success' || state === 'pending' ? state : 'failure',
    output: description,
    url: target_url || undefined,
  }),
);
const Statuses = z.object({ statuses: z.array(Status) }).transform((page) => page.statuses);

const DisabledWorkflows = z
  .object({ workflows: z.array(z.object({ path: Text, state: Text })) })
  .transform((page) => page.workflows.filter(({ state }) => state !== 'active').map(({ path }) => path));

const isRed = ({ state }: Check) => state === 'failure';

export function ci(rest: Rest) {
  const listIfAllowed = <T>(path: string, schema: z.ZodType<T[]>) => unlessMissing(rest.list(path, schema), 403);

  /** A workflow run is green even if it skipped the job that failed in the run before it. With no check runs to read, only its jobs show that. */
  async function findSkippedFailures(runs: Workflow[]): Promise<Check[]> {
    const failed = runs.filter(({ outcome }) => ['failure', 'timed_out'].includes(outcome));
    const repeated = runs.filter(({ file }) => failed.some((run) => run.file === file));
    const jobsOf = async ({ id, suite }: Workflow) =>
      (await rest.list(`/actions/runs/${id}/jobs`, Jobs)).map((job) => ({ ...job, suite }));
    return currentChecks((await Promise.all(repeated.map(jobsOf))).flat(), repeated).filter(isRed);
  }

  return {
    /** The newest run of each check, ours left out. */
    async checks(commit: string): Promise<Check[]> {
      const sha = encodePath(commit);
      // A fine-grained token can never read check runs or suites, and an App may lack access to Actions.
      const [jobs, statuses, runs] = await Promise.all([
        listIfAllowed(`/commits/${sha}/check-runs`, CheckRuns),
        listIfAllowed(`/commits/${sha}/status`, Statuses),
        listIfAllowed(`/actions/runs?head_sha=${sha}`, WorkflowRuns),
      ]);
      const workflows = runs ?? (jobs && (await listIfAllowed(`/commits/${sha}/check-suites`, ActionsSuites)));
      const unreadable = Object.entries({ Checks: jobs, 'Commit statuses': statuses, Actions: runs ?? jobs })
        .filter(([, list]) => !list)
        .map(([name]): Check => ({ name, state: 'unreadable', output: '' }));
      const current = currentChecks(jobs ?? [], workflows ?? []);
      return [
        ...current,
        ...(runs && !jobs && !current.some(isRed) ? await findSkippedFailures(runs) : []),
        ...(statuses ?? []).filter(({ name }) => !isReviewer(name)),
        ...unreadable,
      ];
    },

    /** The files of the workflows that are turned off, as far as the credential may list them. */
    disabledWorkflows: async () => (await listIfAllowed('/actions/workflows', DisabledWorkflows)) ?? [],

    /** The jobs that depend on them run too. It takes write access to Actions, and the whole run must have ended. */
    rerunFailedJobs: (run: number) =>
      rest.request({ method: 'POST', path: `/actions/runs/${run}/rerun-failed-jobs`, json: {}, read: text }),
  };
}
