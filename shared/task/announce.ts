import { ServiceError } from '../errors.ts';
import { answerOnce } from '../publish/answer.ts';
import { publishPull } from '../publish/publish.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { DAY, SECOND, since } from '../time.ts';
import { patienceFor } from '../worker/run-step.ts';
import { needsPublishing, untoldOccasion } from './route.ts';
import { saveTask } from './save.ts';
import { hasEnded, hasFailed } from './status.ts';
import type { TaskOperation } from './step.ts';
import { fullId, type Task } from './task.ts';
import { record } from './timeline.ts';
import { asked, summaryFingerprint, waitOf } from './waiting.ts';

/** The Announce step: brings the pull request's summary up to date, and tells people what they should know. */
export const announce: TaskOperation = async (services, doc) => {
  if (needsPublishing(doc.value) && Date.now() >= (doc.value.publishAfter ?? 0)) await publish(services, doc);
  const occasion = untoldOccasion(doc.value);
  if (occasion) {
    // A webhook cannot be asked what it has received, so the occasion is marked first: at most one message.
    await saveTask(services, doc, { notified: [...doc.value.notified.slice(-49), occasion] });
    await tell(services, doc.value, occasion);
  }
  return { seconds: ((doc.value.publishAfter ?? 0) - Date.now()) / SECOND };
};

async function publish(services: Services, doc: Doc<Task>): Promise<void> {
  const task = doc.value;
  const done = { published: summaryFingerprint(task), publishAfter: undefined };
  let seconds = services.settings.poll_seconds;
  try {
    const outcome = await publishPull(services, task.repo, task.pull?.number ?? 0);
    if (outcome.settled)
      return await saveTask(services, doc, { ...done, summaryComment: outcome.comment ?? task.summaryComment });
  } catch (error) {
    const patience = patienceFor(services, error);
    const hopeless =
      (error instanceof ServiceError && error.permanent) ||
      (hasEnded(task.status) && since(Date.parse(task.updatedAt)) > DAY);
    services.log('warn', `The summary was not published. ${patience.reason}`, { repo: task.repo, task: fullId(task) });
    if (hopeless) return saveTask(services, doc, done);
    seconds = patience.seconds;
  }
  await saveTask(services, doc, { publishAfter: Date.now() + seconds * SECOND });
}

async function tell(services: Services, task: Task, occasion: string): Promise<void> {
  const { reason, command } = waitOf(task);
  const [metric, news] =
    task.status === 'merged'
      ? (['TasksMerged', 'is merged'] as const)
      : hasFailed(task.status)
        ? (['TasksFailed', 'has failed'] as const)
        : (['TasksNeedingPerson', 'needs you'] as const);
  services.count(metric);
  const lines = [
    `${task.repo} ${fullId(task)} ${news}: ${task.title}`,
    reason,
    asked(task)?.text,
    command,
    task.pull?.url ?? task.session?.url,
  ];
  const text = lines.filter(Boolean).join('\n');
  const deliveries = [services.notify(text)];
  // Until there is a pull request, the issue is the only place where its author can hear from us.
  if (task.issue && !task.pull)
    deliveries.push(answerOnce(services, task.repo, task.issue, occasion, text).then(() => undefined));
  for (const outcome of await Promise.allSettled(deliveries)) {
    if (outcome.status === 'rejected')
      await record(services, task, `A notification failed. ${patienceFor(services, outcome.reason).reason}`);
  }
}
