/** A tool that waits for its vendor is stopped, so that another agent can have the job. That is no fault of the job's. */
import { MINUTE } from '../../shared/base/time.ts';
import type { Outcome, Seen } from './job.ts';

/** A model may think for minutes before its first word, and a slow one is given more by a larger `job_minutes`. */
const firstAnswerMs = (jobMinutes: number) => Math.max(10, jobMinutes / 4) * MINUTE;

/** `seen` is absent for a program that prints no events, of which nothing can be told. */
export function watchStall(name: string, seen: Seen | undefined, jobMinutes: number) {
  let outcome: Outcome | undefined;
  let isOver = false;

  function describeSilence(awakeMs: number): Outcome {
    const reason = `${name} had no answer from its model in ${Number((awakeMs / MINUTE).toFixed(1))} minutes, and was stopped.`;
    return { outcome: 'blocked', cause: 'outage', reason };
  }

  return {
    /** Whether to stop the tool now. Nothing that it says while it ends changes that. */
    check(awakeMs: number): boolean {
      if (!seen || isOver) return isOver;
      outcome = seen.retrying?.outcome ?? (seen.worked ? undefined : describeSilence(awakeMs));
      isOver = seen.retrying?.isHopeless || (!seen.worked && awakeMs > firstAnswerMs(jobMinutes));
      return isOver;
    },
    /** The job's, if the tool was waiting for its vendor when it was stopped, by `check` or at the job's deadline. */
    outcome: (stoppedBy?: string) => (stoppedBy === 'deadline' || (stoppedBy && isOver) ? outcome : undefined),
  };
}
