import { cut, firstLine } from '../../base/text.ts';
import type { Brief } from '../record/task.ts';
import { type PlannedTask, promptFor } from './plan.ts';

export const titleOf = (text: string) => cut(firstLine(text), 200);

export const briefFor = (planned: PlannedTask): Brief => ({
  prompt: promptFor(planned),
  description: planned.details || undefined,
  acceptance_criteria: planned.acceptance_criteria,
  out_of_scope: planned.out_of_scope,
});

/** The reverse of `briefFor`. An imported task's prompt has a form of its own, and becomes the details. */
export function plannedFrom(title: string, { prompt, description = '', ...lists }: Brief): PlannedTask {
  const planned = { title: '', details: description, ...lists };
  const afterTitle = promptFor(planned);
  return prompt.endsWith(afterTitle) && prompt !== afterTitle
    ? { ...planned, title: prompt.slice(0, prompt.length - afterTitle.length) }
    : { ...planned, title, details: prompt };
}
