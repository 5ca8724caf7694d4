import { z } from 'zod';
import { Policy } from '../../../settings/policy.ts';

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
export type IssueFields = Pick<RunPart, 'issue' | 'issueLabel' | 'lastIssueComment'>;

/** What the agent is told in place of an issue's title, which anybody may have written. */
export const issueHeading = (issue: number) => `Resolve issue #${issue}`;

export const wantsPullRequest = ({ policy }: RunPart) => policy.automation_mode === 'AUTO_CREATE_PR';
