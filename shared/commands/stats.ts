import pMap from 'p-map';
import { iso } from '../base/time.ts';
import type { Services } from '../services/services.ts';
import { allowsRepo } from '../settings/settings.ts';
import { belongsInEndings, ENDED, endingKey, endings, tasks } from '../task/record/stored.ts';
import type { Task } from '../task/record/task.ts';
import { OPEN_WORK, workers } from '../worker/workers.ts';
import { countRounds } from './story.ts';

/** Each costs a read of its task, and of each review of a merged one. */
export const STATS_ENTRIES_A_PAGE = 500;
const LISTS = [ENDED.merged, ENDED.failed, ENDED.cancelled, OPEN_WORK];

/** `rounds` is counted only for a merged task. */
export type CountedTask = { task: Task; rounds: number };

/** `until` is when the first page was read, and `from` is where the list `list` goes on. */
type Place = { until: number; list: number; from?: string };

/** `stats`: a page of the tasks that have started, and are unfinished or ended since `since`. No task is on two pages. */
export async function readStats(
  services: Services,
  { since, repo, cursor }: { since: number; repo?: string; cursor?: string },
): Promise<{ counted: CountedTask[]; cursor: string | null }> {
  const [until = Date.now(), list = 0, ...key] = cursor?.split('|') ?? [];
  const place = { until: Number(until), list: Number(list), from: key.join('|') || undefined };
  const { entries, next } = await listEntries(services, since, place);
  const wanted = entries.filter(
    ({ subject }) =>
      subject.kind === 'task' && subject.repo === (repo ?? subject.repo) && allowsRepo(services.settings, subject.repo),
  );

  async function read({ key, subject }: (typeof entries)[number]): Promise<CountedTask[]> {
    const task = (await tasks.read(services, subject))?.value;
    if (!task || task.status === 'planned') return [];
    // A task has an entry for each time that it ended, and stays in the open work for a while after its end.
    const own =
      belongsInEndings(task) && Date.parse(task.updatedAt) <= place.until ? endingKey(task) : { ...key, pk: OPEN_WORK };
    if (own.pk !== key.pk || own.sk !== key.sk) return [];
    return [{ task, rounds: task.status === 'merged' ? await countRounds(services, task) : 0 }];
  }
  const counted = (await pMap(wanted, read, { concurrency: 25 })).flat();
  return { counted, cursor: next ? [next.until, next.list, next.from].join('|') : null };
}

/** Goes through the lists in turn until the page is full. */
async function listEntries(services: Services, since: number, { until, ...start }: Place) {
  const entries = [];
  for (const [list, pk] of [...LISTS.entries()].slice(start.list)) {
    const from = list === start.list ? start.from : undefined;
    const limit: number = STATS_ENTRIES_A_PAGE - entries.length;
    const listed =
      pk === OPEN_WORK
        ? (await workers.list(services, { pk, from: from ?? ' ', to: '~', limit })).map(({ key, value }) => ({
            key,
            value: value.subject,
          }))
        : await endings.list(services, { pk, from: from ?? iso(since), to: `${iso(until)}~`, limit });
    entries.push(...listed.map(({ key, value }) => ({ key, subject: value })));
    if (listed.length === limit) return { entries, next: { until, list, from: `${listed.at(-1)?.key.sk}!` } };
  }
  return { entries };
}
