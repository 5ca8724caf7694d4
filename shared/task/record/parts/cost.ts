import { z } from 'zod';
import { sumOf } from '../../../agents/usage/budget.ts';
import { Charge } from '../../../agents/usage/record.ts';

/** What the task's jobs have cost, those of its reviews included. This outlasts a retry. */
export const CostPart = z.object({ charges: z.array(Charge).default([]) });
export type CostPart = z.infer<typeof CostPart>;

export const costOf = ({ charges }: CostPart) => sumOf(charges);
