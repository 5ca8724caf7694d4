import { z } from 'zod';
import { Policy } from '../../../settings/policy.ts';

/** Somebody else's pull request, which is all that its task works on. We never close, replace or mark it ready. */
const TakenPull = z.object({
  number: z.int(),
  /** The label that started the task. Taking it off cancels the task. */
  label: z.string().optional(),
  /** Writers' comments count from this time on, where that is before the task began. */
  remarksSince: z.string().optional(),
  /** The task only carries out a person's `merge`. Until that time, the command may still be about to make its call. */
  mergeOnly: z.object({ askingUntil: z.number() }).optional(),
});

/** What a task has from its run: the job, who asked for it, and the policy that it follows. */
export const RunPart = z.object({
  title: z.string(),
  owner: z.string(),
  /** The key of a large value that holds the task's `Brief`. */
  brief: z.string(),
  /** The branch to start from and merge into. Undefined means the repository's default branch. */
  base: z.string().optional(),
  policy: Policy,
  /** The higher goes first in the queues for slots and for quota. Undefined counts as 0. */
  priority: z.int().optional(),
  /** The GitHub issue that asked for it. */
  issue: z.int().optional(),
  /** The label that started it. An issue that was asked for by its number has none. */
  issueLabel: z.string().optional(),
  /** The id of the issue's newest comment when the request was read, or 0. Later ones are no part of the brief. */
  lastIssueComment: z.int().optional(),
  /** It was cancelled because its issue was closed or lost its label, so the issue may start again. */
  withdrawn: z.boolean().optional(),
  takenPull: TakenPull.optional(),
  /** Its session was started in Jules, and became a task by `triggers.adopt_sessions`. */
  adopted: z.boolean().optional(),
  /** The brief is still the whole request, which the service's model has to split into tasks. */
  needsPlan: z.boolean().optional(),
  /** The ids of the run's tasks that must merge first. With none, it follows the task before it. */
  dependsOn: z.array(z.string()).optional(),
  /** Its plan named no dependency, so in an edit it follows whichever task comes before it. */
  followsPrevious: z.boolean().optional(),
  /** Its place in a plan that was edited. Tasks with none come first, by id. */
  position: z.int().optional(),
  /** It was cancelled by an edit of the plan, so the run can complete without it. */
  dropped: z.boolean().optional(),
  /** This task has finished, and has given its dependants their chance to start. */
  startedNext: z.boolean().optional(),
});
export type RunPart = z.infer<typeof RunPart>;
/** The issue or the pull request that a task was made from. */
export type Origin = Pick<RunPart, 'issue' | 'issueLabel' | 'lastIssueComment' | 'takenPull'>;

export const issueHeading = (issue: number) => `Resolve issue #${issue}`;
export const pullHeading = (pull: number) => `Land pull request #${pull}`;

/** What the agent is told the task is called. Anybody may have written the title of an issue or of a pull request. */
export function headingOf({ issue, takenPull, title }: RunPart): string {
  if (issue) return issueHeading(issue);
  return takenPull ? pullHeading(takenPull.number) : title;
}

export const isMergeOnly = ({ takenPull }: RunPart) => takenPull?.mergeOnly !== undefined;

export const wantsPullRequest = ({ policy }: RunPart) => policy.automation_mode === 'AUTO_CREATE_PR';
