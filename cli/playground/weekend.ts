import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { z } from 'zod';
import { SWEEP, startHost } from '../../local/host.ts';
import { PROJECTS } from '../../local/sandbox/weekend/script.ts';
import type { Story, WeekendRun } from '../../local/sandbox/weekend/story.ts';
import { HOUR, MINUTE } from '../../shared/base/time.ts';
import type { LaneName } from '../../shared/settings/policy.ts';
import { PlannedTask, planOf } from '../../shared/task/run/plan.ts';
import type { Stage } from '../stage.ts';
import type { PlaygroundClock } from './clock.ts';

/** How long a second of the service's waits lasts while the weekend is made. */
const SECOND_MS = 20;
const LONG_WAIT_SECONDS = 30_000;
const STALLED_MS = 2 * MINUTE;

type Run = WeekendRun & { repo: string };
const RUNS: Run[] = PROJECTS.flatMap(({ repo, runs }) => runs.map((run) => ({ repo, ...run }))).sort(
  (a, b) => b.hoursAgo - a.hoursAgo,
);

const Progress = z.looseObject({
  subject: z.object({ kind: z.string(), repo: z.string(), id: z.string() }),
  status: z.string().optional(),
  next: z.string(),
  wait: z.string(),
});

/** The steps that wait for a job or a review, whose end wakes them. */
const WOKEN = ['poll', 'lane-poll', 'request-review'];

/** Hands the weekend's requests to a host in this process, each at its own time in the past. */
export async function makeWeekend(stage: Stage, clock: PlaygroundClock, onRun: (request: string) => void) {
  const tasks = trackTasks();
  const { home: folder, settings, keys } = stage.config;
  const host = await startHost({
    ...{ folder, settings, keys, secondMs: SECOND_MS },
    async invoke(name, event, context, real) {
      // The sweep would take each jump of the clock for a worker's death.
      if (name === SWEEP) return undefined;
      // The clock may jump before the step begins, which must not use up its time.
      const timeLeft = context.getRemainingTimeInMillis();
      return tasks.note(
        await clock.runStep(() => real(event, { ...context, getRemainingTimeInMillis: () => timeLeft })),
      );
    },
  });
  async function play(run: Run) {
    const started = await startRun(stage, run);
    stage.signal.throwIfAborted();
    onRun(started.original_task);
    const goals = started.tasks.map(({ id }, at) => [`${run.repo} ${started.id}:${id}`, run.stories[at]?.reaches]);
    const signal = AbortSignal.any([stage.signal, AbortSignal.timeout(STALLED_MS)]);
    await tasks.reach(Object.fromEntries(goals), signal).catch((cause) => {
      throw new Error(`The playground could not finish "${started.original_task}". Try again.`, { cause });
    });
  }

  try {
    for (const time of new Set(RUNS.map(({ hoursAgo }) => hoursAgo))) {
      await clock.skipTo(time * HOUR);
      // A call that outlived this host would start another in the background.
      const played = await Promise.allSettled(RUNS.filter(({ hoursAgo }) => hoursAgo === time).map(play));
      for (const outcome of played) if (outcome.status === 'rejected') throw outcome.reason;
    }
  } finally {
    await host.close();
  }
}

/** Each lane is a process or two, so only a story in which the lanes find something has all of them. */
const lanesFor = (stories: Story[]): LaneName[] | undefined =>
  stories.some(({ drafts }) => drafts.some(({ defects }) => defects)) ? undefined : ['correctness', 'scanner'];

function startRun({ call }: Stage, { repo, request, policy, stories }: Run) {
  const [owner, name] = repo.split('/');
  const input = {
    idempotency_key: randomUUID(),
    request: request ?? stories[0]?.title ?? '',
    plan: planOf(stories.map((story) => PlannedTask.parse(story))),
    policy: { auto_merge: true, review_lanes: lanesFor(stories), ...policy },
  };
  return call('POST /v1/repos/{owner}/{name}/runs', { owner, name }, input);
}

/** Follows the tasks by what their steps return. Polling, ours or theirs, would take most of the playground's start. */
function trackTasks() {
  const statuses = new Map<string, string>();
  const goals: Record<string, string> = {};
  const events = new EventEmitter();
  const hasArrived = (task: string) => (statuses.get(task) ?? 'planned') === goals[task];

  return {
    /** Gives the step's output, with a longer wait if the task has arrived, or if something will wake it. */
    note(output: unknown): unknown {
      const progress = Progress.safeParse(output).data;
      if (!progress) return output;
      const task = `${progress.subject.repo} ${progress.subject.id}`;
      if (progress.subject.kind === 'task' && progress.status) statuses.set(task, progress.status);
      events.emit('step');
      const rests = WOKEN.includes(progress.next)
        ? progress.wait !== 'none'
        : progress.wait === 'wake' && hasArrived(task);
      return rests ? { ...Object(output), waitSeconds: LONG_WAIT_SECONDS } : output;
    },

    async reach(more: Record<string, string>, signal: AbortSignal) {
      Object.assign(goals, more);
      while (!Object.keys(more).every(hasArrived)) await once(events, 'step', { signal });
    },
  };
}
