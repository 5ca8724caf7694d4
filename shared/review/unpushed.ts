import { z } from 'zod';
import { LIMITS } from '../base/limits.ts';
import type { Store } from '../store/doc.ts';
import { getLarge } from '../store/large.ts';
import { Finding, NO_COVERAGE } from './findings/result.ts';
import { type PinnedChange, type Review, reviewPartition, reviewSubject } from './records.ts';

/**
 * A change that is not on GitHub, as its requester read it. The service only runs Jules's lanes on it and gives no
 * verdict, because the requester alone has the code to verify the findings against.
 */
export const UnpushedChange = z.object({
  diff: z.string().max(LIMITS.agentDiffChars),
  instructions: z.string().describe("The base's review rules"),
  earlier: z.array(Finding).describe('The open findings of earlier rounds'),
  notices: z.array(z.string()).optional().describe('What the check and the rules with no model saw'),
});
export type UnpushedChange = z.infer<typeof UnpushedChange>;

export async function readUnpushedChange(store: Store, review: Review, ref: string): Promise<PinnedChange> {
  const given = await getLarge(store, reviewPartition(reviewSubject(review)), ref, UnpushedChange);
  return { ...given, facts: [], problems: [], coverage: NO_COVERAGE };
}
