import { z } from 'zod';
import { UserError } from '../errors.ts';
import { answerOnce } from '../publish/answer.ts';
import { publishPull } from '../publish/publish.ts';
import { dismiss } from '../review/dismiss.ts';
import { endReview } from '../review/end.ts';
import { readThread } from '../review/records.ts';
import { cancelReview, reviewStandalone, taskOfThread } from '../review/standalone.ts';
import type { Services } from '../services.ts';
import { collection, type Doc } from '../store/doc.ts';
import { requestCancel } from '../task/cancel.ts';
import { approve, command, send } from '../task/command.ts';
import { mergeForPerson } from '../task/merge.ts';
import { requireSeenHead } from '../task/pull.ts';
import { retry } from '../task/retry.ts';
import { passReview, reviewAgain } from '../task/review.ts';
import { fullId, type Task } from '../task/task.ts';
import { shortSha } from '../text.ts';
import { SECOND, since } from '../time.ts';
import { STEP_SECONDS } from '../worker/steps.ts';
import { type CommentCommand, HELP, readCommand } from './comment-command.ts';
import type { Later } from './consume.ts';
import type { Hint } from './hint.ts';
import { onGitHub, refusalOf } from './triggers.ts';

/** One invocation at a time works on a comment, and none once it has its answer. */
const orders = collection(
  z.object({ claimedAt: z.number(), answer: z.string().optional() }),
  ({ repo, comment }: { repo: string; comment: number }) => ({
    pk: `orders#${repo}`,
    sk: String(comment),
  }),
);

interface Order {
  repo: string;
  number: number;
  by: string;
  key: string;
  /** When the comment was written. */
  at: number;
}

export async function obeyComment(services: Services, hint: Hint & { kind: 'comment' }): Promise<Later> {
  const { repo, number } = hint;
  const github = services.github(repo);
  const comment = await github.comment(hint.comment);
  // Any writer can edit a comment, so an edited one no longer speaks for its author.
  const wanted = comment && !comment.edited && readCommand(comment.body);
  if (!comment || !wanted || !(await github.hasWriteAccess(comment.author))) return;

  const doc = await orders.readOr(services, hint, { claimedAt: 0 });
  const key = `comment:${comment.id}`;
  let { answer } = doc.value;
  if (answer === undefined) {
    let claimed = false;
    await doc.update((order) => {
      claimed = order.answer === undefined && since(order.claimedAt) > STEP_SECONDS * SECOND;
      return claimed ? { claimedAt: Date.now() } : undefined;
    });
    // Should the holder die, its own message comes round again.
    if (!claimed) return;
    try {
      answer = await obey(services, wanted, {
        repo,
        number,
        key,
        by: onGitHub(comment.author),
        at: Date.parse(comment.createdAt),
      }).catch(refusalOf);
    } finally {
      await doc.update(() => ({ claimedAt: 0, answer }));
    }
  }
  return (await answerOnce(services, repo, number, key, answer)) ? undefined : services.settings.poll_seconds;
}

async function obey(services: Services, wanted: CommentCommand, order: Order): Promise<string> {
  const { repo, number, by } = order;
  if (wanted.verb === 'help') return HELP;
  if (wanted.verb === 'dismiss') {
    const { verdict } = await dismiss(services, { ...wanted, repo, by, pull: number });
    return `Dismissed ${wanted.finding}.${verdict ? ` The verdict is now ${verdict}.` : ''}`;
  }
  const task = await taskOfThread(services, repo, number);
  const stillItsThread = task && (task.value.issue === number || task.value.pull?.number === number);
  return stillItsThread ? obeyForTask(services, task, wanted, order) : obeyAlone(services, wanted, order);
}

async function obeyForTask(
  services: Services,
  doc: Doc<Task>,
  wanted: CommentCommand,
  { by, key, at }: Order,
): Promise<string> {
  const act = <T>(operation: () => Promise<T>) => command(services, doc, operation);
  const head = () => shortSha(doc.value.pull?.head ?? '');
  const id = fullId(doc.value);
  switch (wanted.verb) {
    case 'approve':
      await approve(services, doc, { by });
      return `Approved the plan of ${id}.`;
    case 'send':
      await send(services, doc, wanted.message, key, { by });
      return `Your message is on its way to Jules.`;
    case 'review':
      await act(() => reviewAgain(services, doc, by, key));
      return `Reviewing ${head()}.`;
    case 'pass':
      await act(() => passReview(services, doc, by, { head: wanted.head, at }));
      return `Passed ${head()}.`;
    case 'merge': {
      const warnings = await act(() =>
        mergeForPerson(services, doc, { by, skipReview: doc.value.policy.skip_review }, { head: wanted.head, at }),
      );
      return [doc.value.status === 'merged' ? `Merged ${head()}.` : '', ...warnings].join(' ').trim();
    }
    case 'retry':
      await act(() => retry(services, doc, by));
      return `Retrying ${id} with a fresh session.`;
    case 'cancel':
      await act(() => requestCancel(services, doc, by));
      return `Cancelling ${id}.`;
    default:
      return HELP;
  }
}

async function obeyAlone(
  services: Services,
  wanted: CommentCommand,
  { repo, number, by, key, at }: Order,
): Promise<string> {
  const thread = await readThread(services, repo, number);
  const { review, seen } = thread.value;
  if (wanted.verb === 'review') {
    const { target } = await reviewStandalone(
      services,
      repo,
      { pull_request: number },
      { by, key, policy: services.settings.triggers.policy },
    );
    return `Reviewing ${shortSha(target.head)}.`;
  }
  if (wanted.verb === 'cancel' && review) {
    await cancelReview(services, { repo, id: review }, by);
    return 'Cancelled the review, if it was still running.';
  }
  if (wanted.verb !== 'pass')
    throw new UserError(
      'conflict',
      `No task of jules-agent belongs here, so there is nothing to ${wanted.verb}. A standalone review never merges.`,
    );

  const { head, baseBranch } = await services.github(repo).pull(number);
  requireSeenHead(head, seen?.head === head && seen.baseBranch === baseBranch ? seen.at : undefined, {
    head: wanted.head,
    at,
  });
  await thread.update((value) => ({ ...value, passed: { head, baseBranch, by } }));
  if (review) await endReview(services, { repo, id: review }, 'cancelled', `${by} passed it by hand.`);
  await publishPull(services, repo, number);
  return `Passed ${shortSha(head)}.`;
}
