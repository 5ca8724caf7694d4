/** Which issue each title was last started for. A batch cannot tell: it lacks a twin that has closed, or is being labelled right now. */

import { z } from 'zod';
import { digest } from '../../base/ids.ts';
import { since } from '../../base/time.ts';
import type { Issue } from '../../github/github.ts';
import { readThread } from '../../review/records.ts';
import type { Services } from '../../services/services.ts';
import { collection, retryOnConflict } from '../../store/doc.ts';
import { hasEnded, hasSucceeded } from '../../task/record/status.ts';
import { tasks } from '../../task/record/stored.ts';
import { INTENT_TIMEOUT_MS } from '../../worker/intent.ts';
import { plainTitle } from './rules.ts';

const Holder = z.object({ number: z.int(), at: z.number(), replaces: z.string().optional() });
type Holder = z.infer<typeof Holder>;

const titles = collection(Holder, ({ repo, title }: { repo: string; title: string }) => ({
  pk: `titles#${repo}`,
  sk: digest(plainTitle(title)),
}));

/** `replaces` is the task that the issue had before, which was deleted or withdrawn. */
export interface Candidate {
  repo: string;
  number: number;
  issue: Issue;
  replaces?: string;
}

/** The other issue that holds this one's title. If there is none, this one takes the title, except in a dry run. */
export function takeTitle(services: Services, candidate: Candidate, dryRun: boolean): Promise<number | undefined> {
  const { repo, number, issue, replaces } = candidate;
  return retryOnConflict(services, async () => {
    const taken = { number, at: Date.now(), replaces };
    const doc = await titles.readOr(services, { repo, title: issue.title }, taken);
    if (doc.value.number !== number && (await stillHolds(services, doc.value, candidate))) return doc.value.number;
    if (!dryRun) await doc.save(taken);
  });
}

async function stillHolds(services: Services, holder: Holder, { repo, issue }: Candidate): Promise<boolean> {
  const { task: id } = (await readThread(services, repo, holder.number)).value;
  // The title is taken before the run is made.
  if (!id || id === holder.replaces) return since(holder.at) < INTENT_TIMEOUT_MS;
  const task = (await tasks.read(services, { repo, id }))?.value;
  if (!task || task.status === 'cancelled') return false;
  // An issue that was opened after the work was over asks for it again, as a weekly chore does.
  const isOver = hasEnded(task.status) || hasSucceeded(task.status);
  return !(isOver && Date.parse(issue.createdAt) > Date.parse(task.updatedAt));
}
