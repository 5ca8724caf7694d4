/** A task's log: what its agents are doing, a line at a time. */

import { z } from 'zod';
import type { JobSession } from '../../agents/jobs.ts';
import { traitsOf } from '../../agents/traits.ts';
import { sortable } from '../../base/ids.ts';
import { cut } from '../../base/text.ts';
import { iso } from '../../base/time.ts';
import { withoutSecretLines } from '../../review/findings/secrets/credentials.ts';
import { agentNamed } from '../../services/agents.ts';
import type { Services } from '../../services/services.ts';
import { authorOf } from '../../settings/policy.ts';
import { Conflict, collection, retryOnConflict } from '../../store/doc.ts';
import { startingWith } from '../../store/table.ts';
import { isDelivered } from '../../task/record/graph.ts';
import { hasEnded } from '../../task/record/status.ts';
import { runOf, type Task, taskPartition } from '../../task/record/task.ts';

const ENTRIES_A_PAGE = 100;

/** The lines of one heartbeat. `source` is the agent, and its lane if it reviews. */
const LogEntry = z.object({ at: z.string(), source: z.string(), lines: z.array(z.string()) });

/** Entries are numbered without gaps, so a reader's cursor never passes one that is yet to be written. */
const entries = collection(LogEntry, ({ partition, number }: { partition: string; number: number }) => ({
  pk: partition,
  sk: `log#${sortable(String(number))}`,
}));
const numberOf = ({ key }: { key: { sk: string } }) => Number(key.sk.replace('log#', ''));

export async function addToLog(services: Services, { task, owner, agent, lane }: JobSession, lines: string[]) {
  if (!task || lines.length === 0) return;
  const partition = taskPartition({ ...runOf({ repo: owner.repo, id: task }), id: task.split(':')[1] ?? '' });
  const clean = withoutSecretLines(lines.join('\n'), await services.keys.read()).split('\n');
  const entry = { at: iso(), source: lane && lane !== agent ? `${agent} (${lane})` : agent, lines: clean };
  await retryOnConflict(services, async () => {
    const [last] = await entries.list(services, { ...startingWith(partition, 'log#'), descending: true, limit: 1 });
    const doc = await entries.readOr(services, { partition, number: (last ? numberOf(last) : 0) + 1 }, entry);
    if (doc.isStored) throw new Conflict(`${partition} has a newer line`);
    await doc.save(entry);
  });
}

/** `logs`: the lines after `cursor`. An agent with no runner has only its session's activities. */
export async function readLog(services: Services, task: Task, cursor = '') {
  const [, afterEntry = '0', afterTime = ''] = /^(\d+)_(.*)$/.exec(cursor) ?? [];
  const range = startingWith(taskPartition(task), 'log#');
  const from = `log#${sortable(String(Number(afterEntry) + 1))}`;
  const page = await entries.list(services, { ...range, from, limit: ENTRIES_A_PAGE });
  const agent = authorOf(task.policy);
  const activities =
    task.session && traitsOf(agent).pool !== 'runner'
      ? await agentNamed(services, agent).listActivities(task.session.id, afterTime || undefined)
      : [];
  const shown = activities.slice(0, ENTRIES_A_PAGE);
  const keys = await services.keys.read();
  const lines = [
    ...page.flatMap(({ value: { at, source, lines } }) => lines.map((text) => ({ at, source, text }))),
    ...shown.map(({ time, text }) => ({
      at: iso(Date.parse(time)),
      source: agent,
      text: cut(withoutSecretLines(text, keys), 8000),
    })),
  ];
  const last = page.at(-1);
  return {
    lines: lines.sort((a, b) => a.at.localeCompare(b.at)),
    cursor: `${last ? numberOf(last) : afterEntry}_${shown.at(-1)?.time ?? afterTime}`,
    more: page.length === ENTRIES_A_PAGE || activities.length > shown.length,
    ended: hasEnded(task.status) || isDelivered(task),
  };
}
