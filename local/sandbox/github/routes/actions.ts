import { created, type Routes } from '../../http.ts';
import { type Call, forbid, page } from '../call.ts';
import type { GitHub } from '../github.ts';
import { type CheckRun, found, LOGINS, refuse, type WorkflowRun } from '../model.ts';
import type { Repo } from '../repo.ts';
import { all, api, app, idOf, ids, repository, stamped, urls, web } from '../shapes.ts';
import { commitOr422 } from './code.ts';

export function requireAccess({ github }: Call, part: GitHub['withheld'][number]) {
  if (github.withheld.includes(part)) forbid();
}

/** What a workflow run and a check suite have in common. */
function onCommit(repo: Repo, run: WorkflowRun) {
  const { head_sha, status, conclusion = null } = run;
  const { treeSha, message, date } = repo.at(head_sha);
  return {
    ...stamped(run),
    ...{ head_sha, status, conclusion },
    head_branch: null,
    head_commit: { id: head_sha, tree_id: treeSha, message, timestamp: date, ...all(null, 'author committer') },
    pull_requests: [],
    repository: repository(repo),
  };
}

/** Its id differs from its suite's, so that a client cannot take one for the other. */
const runIdOf = ({ id }: WorkflowRun) => id + 1_000_000;

function workflowRun(repo: Repo, run: WorkflowRun) {
  const path = `/actions/runs/${runIdOf(run)}`;
  return {
    ...onCommit(repo, run),
    ...ids(runIdOf(run)),
    ...{ name: run.name, display_title: run.name, path: run.path, event: run.event },
    workflow_id: idOf(run.path),
    check_suite_id: run.id,
    run_number: run.id,
    run_attempt: run.attempt ?? 1,
    run_started_at: run.createdAt,
    url: api(repo, path),
    html_url: web(repo, path),
    ...urls(api(repo, path), 'jobs logs check_suite cancel rerun artifacts workflow'),
    head_repository: repository(repo),
  };
}

function workflowFile(repo: Repo, path: string) {
  const url = api(repo, `/actions/workflows/${idOf(path)}`);
  return {
    ...ids(idOf(path)),
    ...{ name: path, path, url, state: repo.actions.disabled.includes(path) ? 'disabled_manually' : 'active' },
    ...all(repo.at(repo.defaultBranch).date, 'created_at updated_at'),
    ...urls(url, 'html badge'),
  };
}

const checkSuite = (repo: Repo, run: WorkflowRun & { author?: string }) => ({
  ...onCommit(repo, run),
  app: app(run.author ?? LOGINS.ci),
  latest_check_runs_count: repo.actions.jobs(run).length,
  check_runs_url: api(repo, `/check-suites/${run.id}/check-runs`),
  ...all(null, 'url before after'),
});

function job(repo: Repo, { id, head_sha, name, status, conclusion, createdAt, updatedAt, workflow }: CheckRun) {
  const url = api(repo, `/actions/jobs/${id}`);
  return {
    ...ids(id),
    ...{ url, head_sha, name, status, conclusion: conclusion ?? null },
    run_id: runIdOf(found(workflow)),
    ...urls(url, 'run html check_run'),
    ...all(createdAt, 'created_at started_at'),
    completed_at: conclusion ? updatedAt : null,
    labels: [],
    ...all(null, 'runner_id runner_name runner_group_id runner_group_name workflow_name head_branch'),
  };
}

const checkRunOf = ({ repo }: Call, id: string) => found(repo.checkRuns.find((run) => run.id === Number(id)));

export const actionsRoutes: Routes<Call> = {
  'GET /actions/runs': (call) => {
    requireAccess(call, 'actions');
    const runs = call.repo.actions.runs.filter(({ head_sha }) => head_sha === (call.query.head_sha ?? head_sha));
    return page(call, runs.reverse(), workflowRun, 'workflow_runs');
  },
  'GET /actions/workflows': (call) => {
    requireAccess(call, 'actions');
    const files = [...call.repo.at(call.repo.defaultBranch).tree.keys()];
    return page(
      call,
      files.filter((path) => path.startsWith('.github/workflows/')),
      workflowFile,
      'workflows',
    );
  },
  'POST /actions/runs/(\\d+)/rerun-failed-jobs': (call, id) => {
    requireAccess(call, 'actions');
    requireAccess(call, 'reruns');
    const { actions } = call.repo;
    const run = found(actions.runs.find((one) => runIdOf(one) === Number(id)));
    if (!run.conclusion) refuse(403, 'This workflow is already running');
    if (actions.jobs(run).length === 0) refuse(403, 'This workflow run cannot be retried');
    actions.rerunFailedJobs(run);
    return created({});
  },
  'GET /actions/runs/(\\d+)/jobs': (call, id) => {
    requireAccess(call, 'actions');
    const { actions } = call.repo;
    const listed = actions.jobs(found(actions.runs.find((run) => runIdOf(run) === Number(id))));
    return page(call, listed, job, 'jobs');
  },
  'GET /actions/jobs/(\\d+)/logs': (call, id) => {
    requireAccess(call, 'actions');
    const location = `http://${call.headers.host}/codeload/${call.repo.name}/logs/${checkRunOf(call, id).id}`;
    return { status: 302, headers: { location } };
  },
  'GET /check-runs/(\\d+)/annotations': (call, id) => {
    requireAccess(call, 'checks');
    return page(call, checkRunOf(call, id).annotations ?? [], (repo, { path, line, level, message }) => ({
      ...{ path, message, annotation_level: level },
      ...all(line, 'start_line end_line'),
      ...all(null, 'start_column end_column title raw_details'),
      blob_href: web(repo, `/blob/HEAD/${path}`),
    }));
  },
  'GET /commits/([^/]+)/check-suites': (call, ref) => {
    requireAccess(call, 'checks');
    const { sha, date } = commitOr422(call.repo, ref);
    // GitHub opens a suite for every App that may write checks. One that never does leaves it queued for ever.
    const idle = { id: idOf(sha), createdAt: date, updatedAt: date, head_sha: sha, status: 'queued' };
    const suites = [
      { ...idle, name: '', path: '', event: '', author: 'idle-app[bot]' },
      ...call.repo.actions.runs.filter(({ head_sha }) => head_sha === sha),
    ];
    return page(call, suites, checkSuite, 'check_suites');
  },
};
