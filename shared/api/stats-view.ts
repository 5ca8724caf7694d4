import { z } from 'zod';

export const STATS_ROUTE = { summary: 'Sum up recent tasks', input: z.strictObject({}), output: z.object({}) };
