import { z } from 'zod';
import { RepoName } from '../settings.ts';

const about = { repo: RepoName, receivedAt: z.number() };
const number = z.int().positive();
const id = z.string().regex(/^\w{1,64}$/);

/** All that is kept of a webhook: what to go and read. */
export const Hint = z.discriminatedUnion('kind', [
  z.object({ ...about, kind: z.literal('pull'), number, session: id.optional() }),
  z.object({ ...about, kind: z.literal('commit'), sha: id }),
  z.object({ ...about, kind: z.literal('label'), number, sender: z.string().max(100) }),
  z.object({ ...about, kind: z.literal('comment'), number, comment: number }),
]);
export type Hint = z.infer<typeof Hint>;
