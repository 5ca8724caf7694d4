import { z } from 'zod';
import { failedWith, UserError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Services } from '../services.ts';
import type { Doc } from '../store/doc.ts';
import { getLarge, putLarge } from '../store/large.ts';
import { cut } from '../text.ts';
import { forget, once, type Settlement } from '../worker/intent.ts';
import { approving, messaging, whyHopeless } from '../worker/jules-calls.ts';
import { noSlotReason, takeSlot } from '../worker/slots.ts';
import { readSession } from './poll.ts';
import { refreshPull } from './pull.ts';
import { holderOf, saveTask } from './save.ts';
import { isBusy } from './session-status.ts';
import { isWorking, mayBecome } from './status.ts';
import type { TaskOperation } from './step.ts';
import { fullId, type KnownSession, type Outgoing, type Task, taskPartition } from './task.ts';
import { asked } from './waiting.ts';

/** Whatever we tell a session wakes it, so it needs a slot. It is stored in the task's outbox first, and delivered from there. */

const GO_AHEAD = 'The plan is approved. Go ahead with it.';

export interface Decision {
  by: string;
  /** The plan id or activity id that was judged. */
  about?: string;
  advisor?: string;
}

function requireStillAsked(task: Task, { about, advisor }: Decision) {
  const open = asked(task);
  if ((about && about !== open?.id) || (advisor && (!open || open.capped))) {
    throw new UserError(
      'conflict',
      `${fullId(task)} no longer waits for that answer. See \`jules-agent show ${fullId(task)}\`.`,
    );
  }
  return open;
}

const author = ({ by, advisor }: Decision) => (advisor && advisor !== by ? `${advisor} for ${by}` : by);

export async function queueApproval(services: Services, doc: Doc<Task>, decision: Decision): Promise<void> {
  const task = doc.value;
  const open = requireStillAsked(task, decision);
  if (open?.kind !== 'plan')
    throw new UserError('conflict', `${fullId(task)} has no plan that waits for approval: it is ${task.status}.`);
  // Approving a plan may do nothing once Jules has gone idle over it, but a message always wakes it.
  const text =
    task.session?.state === 'COMPLETED' ? await putLarge(services, taskPartition(task), GO_AHEAD) : undefined;
  const outbox = [...task.outbox, { cause: `approve:${open.id}${text ? `:${task.round}` : ''}`, about: open.id, text }];
  await saveTask(
    services,
    doc,
    { status: 'plan_approved', outbox },
    { text: 'Approved the plan.', by: author(decision) },
  );
}

export async function queueMessage(
  services: Services,
  doc: Doc<Task>,
  message: string,
  key: string,
  decision: Decision,
): Promise<void> {
  const task = doc.value;
  const cause = decision.advisor ? `reply:${decision.about ?? asked(task)?.id}` : `send:${key}`;
  if (task.intents[cause] || task.outbox.some((waiting) => waiting.cause === cause)) return;
  const open = requireStillAsked(task, decision);
  const status = isWorking(task.status) ? task.status : task.fixing ? 'needs_fix' : 'in_progress';
  if (!task.session || task.cancelledBy || !mayBecome(task.status, status)) {
    throw new UserError(
      'conflict',
      `${fullId(task)} has no session to message: it is ${task.status}. See \`jules-agent show ${fullId(task)}\`.`,
    );
  }
  if (Object.keys(task.intents).length + task.outbox.length >= LIMITS.messagesPerTask) {
    throw new UserError(
      'too_large',
      `${fullId(task)} has had ${LIMITS.messagesPerTask} messages. Go on in Jules itself: ${task.session.url}`,
    );
  }
  const counted = open?.kind === 'plan' ? 'objections' : 'replies';
  const automatic = { ...task.automatic, [counted]: task.automatic[counted] + (decision.advisor ? 1 : 0) };
  const outbox = [
    ...task.outbox,
    { cause, about: decision.about, text: await putLarge(services, taskPartition(task), message) },
  ];
  await saveTask(
    services,
    doc,
    { status, outbox, automatic },
    { text: `Message: ${cut(message, 500)}`, by: author(decision) },
  );
}

export const deliver: TaskOperation = async (services, doc) => {
  if (doc.value.pull) await refreshPull(services, doc);
  for (let next = doc.value.outbox[0]; next && !doc.value.cancelledBy; next = doc.value.outbox[0]) {
    if (!(await takeSlot(services, holderOf(doc.value), 'begun'))) {
      await saveTask(services, doc, { reason: noSlotReason(services) });
      return undefined;
    }
    if ((await deliverOne(services, doc, next)) === 'open') return { seconds: services.settings.poll_seconds };
  }
  return undefined;
};

async function deliverOne(services: Services, doc: Doc<Task>, outgoing: Outgoing): Promise<Settlement['state']> {
  const { cause, text } = outgoing;
  const { session, quotaRefusedAt } = doc.value;
  if (!session) throw new Error(`${fullId(doc.value)} has an outbox but no session`);
  if (!doc.value.intents[cause] && (await isOvertaken(services, session, outgoing)))
    return drop(services, doc, outgoing, 'Jules had moved on.');

  const call = text
    ? messaging(services.jules, session.id, await getLarge(services, taskPartition(doc.value), text, z.string()))
    : approving(services.jules, session.id, outgoing.about ?? '');
  let sent: Settlement;
  try {
    sent = await once(doc, cause, call);
  } catch (error) {
    const why = !doc.value.intents[cause] && whyHopeless(error, quotaRefusedAt);
    if (why) return drop(services, doc, outgoing, why);
    if (failedWith(error, 'quota')) await saveTask(services, doc, { quotaRefusedAt: quotaRefusedAt ?? Date.now() });
    throw error;
  }
  if (sent.state === 'open')
    await saveTask(services, doc, { reason: 'Jules has not confirmed our last message. Looking for it.' });
  if (sent.state === 'done') await markDelivered(services, doc, outgoing);
  if (sent.state !== 'lost') return sent.state;
  if (!text) await forget(doc, cause);
  return drop(services, doc, outgoing, 'Jules never confirmed it.');
}

/** `approvePlan` cannot name a plan, and an answer may have waited long for its slot, so look once more. */
async function isOvertaken(services: Services, session: KnownSession, { about }: Outgoing): Promise<boolean> {
  if (!about) return false;
  const { plan, said } = (await readSession(services, session, false)).known;
  return about === session.plan?.id ? plan?.id !== about || plan.approved : said?.id !== session.said?.id;
}

/** Undefined when somebody else has dealt with it. */
function outboxAfter({ outbox }: Task, { cause }: Outgoing) {
  const rest = outbox.filter((waiting) => waiting.cause !== cause);
  return rest.length < outbox.length ? { outbox: rest, reason: undefined, quotaRefusedAt: undefined } : undefined;
}

async function markDelivered(services: Services, doc: Doc<Task>, outgoing: Outgoing): Promise<void> {
  const { session, intents } = doc.value;
  const rest = outboxAfter(doc.value, outgoing);
  const marker = intents[outgoing.cause]?.marker;
  if (!rest || !session || !marker) return;
  const effect = outgoing.text
    ? {
        awaited: { marker, heard: false },
        overlapped: session.overlapped || session.awaited !== undefined || isBusy(session.state),
      }
    : { plan: session.plan && { ...session.plan, approved: true } };
  await saveTask(services, doc, { ...rest, session: { ...session, ...effect, heardAt: Date.now() } });
}

/** The next poll puts the task back where its session is. */
async function drop(services: Services, doc: Doc<Task>, outgoing: Outgoing, why: string): Promise<'lost'> {
  const rest = outboxAfter(doc.value, outgoing);
  const text = `${outgoing.text ? 'A message' : 'The approval'} was not delivered. ${why}`;
  const endsFixRound = outgoing.cause.startsWith('fix:') &&
    rest?.outbox.length === 0 && {
      status: 'waiting_human_review' as const,
      reason: text,
      move: 'send' as const,
    };
  if (rest) await saveTask(services, doc, { ...rest, undelivered: outgoing.about, ...endsFixRound }, { text });
  return 'lost';
}
