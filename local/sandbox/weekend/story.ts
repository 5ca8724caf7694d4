import type { Policy } from '../../../shared/settings/policy.ts';
import type { TaskStatus } from '../../../shared/task/record/status.ts';

/** The shape of the playground's weekend: what was asked for, and what the simulated agent makes of it. */

export interface Defect {
  /** The lanes that see it. A follow-up lane sees every defect. */
  lanes: string[];
  severity: 'high' | 'medium' | 'low';
  title: string;
  quote: string;
  detail: string;
  fix: string;
}

/** One push of a story's file. Each later job brings the next. */
export interface Draft {
  code: string;
  /** What the agent says about the push. */
  says?: string;
  defects?: Defect[];
  /** What the failing `ci` check prints. */
  redCi?: string;
}

export interface Story {
  title: string;
  file: string;
  drafts: Draft[];
  /** Where the weekend leaves the task. */
  reaches: TaskStatus;
  id?: string;
  depends_on?: string[];
  /** The plan that the agent offers. */
  steps?: string[];
  question?: string;
  /** Why its jobs fail until the weekend is over. */
  failure?: string;
  /** The agent is at its usage limit until some minutes after the weekend. */
  limited?: boolean;
  /** A lane that fails until the weekend is over. */
  brokenLane?: string;
  /** What a maintainer pushes to the base while the pull request is open. */
  meanwhile?: Record<string, string>;
}

export interface WeekendRun {
  /** Runs of the same time are played side by side, which is quicker. They must be in different repositories. */
  hoursAgo: number;
  /** Left out, it is the only story's title. */
  request?: string;
  policy?: Partial<Policy>;
  stories: Story[];
}

export interface Project {
  repo: string;
  files: Record<string, string>;
  runs: WeekendRun[];
}
