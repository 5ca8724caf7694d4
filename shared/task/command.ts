import { UserError } from '../errors.ts';
import { threads } from '../review/records.ts';
import type { Services } from '../services.ts';
import { type Doc, untilUncontested } from '../store/doc.ts';
import { startingWith } from '../store/table.ts';
import { patienceFor } from '../worker/run-step.ts';
import { expectWork, wake } from '../worker/workers.ts';
import { type Decision, deliver, queueApproval, queueMessage } from './message.ts';
import { poll } from './poll.ts';
import { saveTask } from './save.ts';
import { followsSession } from './status.ts';
import { fullId, subjectOf, type Task, tasks, tasksOf } from './task.ts';

/** What a person's command does around its operation, whether it came by the API or in a comment. */

const SEARCH_PAGE = 200;

/** By `RUN_ID:TASK_ID`, by a task id that only one run has, or by a pull request's number. */
export async function findTask(services: Services, repo: string, name: string): Promise<Doc<Task>> {
  const number = /^#?(\d{1,9})$/.exec(name)?.[1];
  let id: string | undefined = name.replace(/task-/i, 'TASK-');
  if (number) id = (await threads.read(services, { repo, number: Number(number) }))?.value.task;
  else if (!id.includes(':')) id = await onlyTaskNamed(services, repo, id);
  const doc = id && (await tasks.read(services, { repo, id }));
  if (!doc) throw new UserError('not_found', `${repo} has no task ${name}. \`jules-agent status --all\` lists them.`);
  return doc;
}

async function onlyTaskNamed(services: Services, repo: string, id: string): Promise<string | undefined> {
  const found: string[] = [];
  const range = { ...startingWith(tasksOf(repo), ''), limit: SEARCH_PAGE };
  for (let from: string | undefined = range.from; from; ) {
    const page: Doc<Task>[] = await tasks.list(services, { ...range, from });
    found.push(...page.filter(({ value }) => value.id === id).map(({ value }) => fullId(value)));
    if (found.length > 1)
      throw new UserError(
        'conflict',
        `${id} is ambiguous: it is in more than one run. Name one as RUN_ID:TASK_ID, such as ${found.slice(-3).join(' or ')}.`,
      );
    from = page.length === SEARCH_PAGE ? `${page.at(-1)?.key.sk}!` : undefined;
  }
  return found[0];
}

/** Acts on a task, which ends an import's watching, and has its worker look at the result. */
export async function command<T>(services: Services, doc: Doc<Task>, operation: () => Promise<T>): Promise<T> {
  const subject = subjectOf(doc.value);
  await expectWork(services, subject);
  try {
    const result = await untilUncontested(services, async () => {
      if (!(await doc.reload())) throw new UserError('not_found', `${subject.id} has been deleted.`);
      return operation();
    });
    await doc.update((task) => (task.watchOnly ? { ...task, watchOnly: undefined } : undefined));
    return result;
  } finally {
    await wake(services, subject);
  }
}

export const approve = (services: Services, doc: Doc<Task>, decision: Decision) =>
  tell(services, doc, () => queueApproval(services, doc, decision));

export const send = (services: Services, doc: Doc<Task>, message: string, key: string, decision: Decision) =>
  tell(services, doc, () => queueMessage(services, doc, message, key, decision));

/** Delivers at once where it can. Once queued the message is accepted, and the worker sees to it whatever happens here. */
async function tell(services: Services, doc: Doc<Task>, queue: () => Promise<void>): Promise<void> {
  let queued = false;
  await command(services, doc, async () => {
    if (!queued) {
      if (followsSession(doc.value.status) && doc.value.outbox.length === 0) await poll(services, doc);
      await queue();
      queued = true;
    }
    await deliver(services, doc).catch((error: unknown) => {
      const { reason, needsPerson } = patienceFor(services, error);
      return saveTask(services, doc, { trouble: { reason, needsPerson } });
    });
  });
}
