import { z } from 'zod';
import { LesserFindings } from '../review/findings/lesser.ts';

export const LesserView = LesserFindings.extend({ command: z.string().describe('It shows them all') }).describe(
  'The findings that were open when the task merged, and neither blocked nor were dismissed. They need nobody',
);
export type LesserView = z.infer<typeof LesserView>;
