import type { Services } from '../services.ts';
import { wake } from '../worker/workers.ts';
import { type ReviewRef, reviewSubject, reviews } from './records.ts';

/** Ends a running review without a verdict. Its worker archives the sessions. */
export async function endReview(
  services: Services,
  ref: ReviewRef,
  status: 'stale' | 'cancelled',
  reason: string,
): Promise<void> {
  const doc = await reviews.read(services, ref);
  if (doc?.value.status !== 'running') return;
  await doc.update((review) =>
    review.status === 'running' ? { ...review, status, reason, stuck: undefined, changedAt: Date.now() } : undefined,
  );
  await wake(services, reviewSubject(doc.value));
}
