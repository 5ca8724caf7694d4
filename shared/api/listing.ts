import pMap, { pMapSkip } from 'p-map';
import { listRunsAction } from '../base/actions.ts';
import { UserError } from '../base/errors.ts';
import { sortable } from '../base/ids.ts';
import { WORK_A_PAGE } from '../commands/open-work.ts';
import type { Services } from '../services/services.ts';
import { startingWith } from '../store/table.ts';
import { tasks, tasksOfRun } from '../task/record/stored.ts';
import { byPosition, partitionOfRuns, partitionOfTasks, type RunRef, runOf, runs } from '../task/record/task.ts';
import { OPEN_WORK, workers } from '../worker/workers.ts';
import { requestOf, runView } from './present.ts';
import { prepareToShow } from './present-wait.ts';

const RUNS_A_PAGE = 100;

async function findRun(services: Services, ref: RunRef) {
  const [run, docs] = await Promise.all([runs.read(services, ref), tasksOfRun(services, ref)]);
  const runTasks = docs.map(({ value }) => value);
  return run && { run: run.value, view: runView(run.value, runTasks, await prepareToShow(services, runTasks)) };
}

export async function readRun(services: Services, ref: RunRef) {
  const found = await findRun(services, ref);
  if (!found) throw new UserError('not_found', `${ref.repo} has no run ${ref.runId}.`, [listRunsAction(ref.repo)]);
  return { ...found.view, original_task: await requestOf(services, found.run) };
}

/** Newest first. A cursor is the sort key of the last run that was given. */
export async function listAllRuns(services: Services, repo: string, cursor?: string) {
  const range = startingWith(partitionOfRuns(repo), '');
  const to = cursor ?? range.to;
  const found = await runs.list(services, { ...range, to, descending: true, limit: RUNS_A_PAGE + 1 });
  const page = found.filter(({ key }) => key.sk !== cursor).slice(0, RUNS_A_PAGE);
  const [newest, oldest] = [page[0]?.key.sk, page.at(-1)?.key.sk];
  const pageTasks = oldest
    ? await tasks.list(services, { pk: partitionOfTasks(repo), from: `${oldest}#`, to: `${newest}#~` })
    : [];
  const stored = pageTasks.map(({ value }) => value).sort(byPosition);
  const show = await prepareToShow(services, stored);
  const tasksOf = (id: string) => stored.filter(({ runId }) => runId === id);
  return {
    runs: page.map(({ value: run }) => runView(run, tasksOf(run.id), show)),
    cursor: found.length > RUNS_A_PAGE ? (oldest ?? null) : null,
  };
}

/** Found through the list of open work, so the finished runs cost nothing however many there are. */
export async function listOpenRuns(services: Services, repo: string, cursor?: string) {
  const prefix = `${repo}#task#`;
  const range = startingWith(OPEN_WORK, prefix);
  const to = cursor ? prefix + cursor : range.to;
  const work = await workers.list(services, { ...range, to, descending: true, limit: WORK_A_PAGE });
  const ids = [...new Set(work.map(({ value }) => runOf(value.subject).runId))];
  const view = async (runId: string) => {
    const shown = (await findRun(services, { repo, runId }))?.view;
    const mergeNeedsPerson = shown?.tasks.some(({ status, wait }) => status === 'merged' && wait?.needs_person);
    return shown && (shown.status === 'running' || shown.status === 'planned' || mergeNeedsPerson) ? shown : pMapSkip;
  };
  return {
    runs: await pMap(ids, view, { concurrency: 16 }),
    cursor: work.length === WORK_A_PAGE ? sortable(ids.at(-1) ?? '') : null,
  };
}
