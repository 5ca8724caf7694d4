import { z } from 'zod';
import { encodePath, unlessMissing } from '../base/http.ts';
import type { Rest } from './rest.ts';

const Types = z.array(z.object({ type: z.string() }).transform(({ type }) => type));

/** The types of the rules that rulesets put on a branch. A private repository on the free plan has none, and answers 403. */
export const rulesOf = async (rest: Rest, branch: string): Promise<string[]> =>
  (await unlessMissing(rest.list(`/rules/branches/${encodePath(branch)}`, Types), 403)) ?? [];
