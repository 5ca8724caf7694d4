/** The names that the state machines and the handlers share. Each step but `lanes`, a Map, is the Lambda `functions/<step>.ts`. */

export const TASK_STEPS = [
  'plan',
  'dispatch',
  'poll',
  'push',
  'decide-plan',
  'answer-question',
  'message',
  'request-review',
  'merge-gate',
  'merge',
  'cancel',
  'announce',
  'follow-base',
  'start-next',
] as const;
export type TaskStep = (typeof TASK_STEPS)[number];

export const LANE_STEPS = ['lane-start', 'lane-poll', 'lane-scan', 'lane-tool'] as const;
export type LaneStep = (typeof LANE_STEPS)[number];

export const REVIEW_STEPS = ['pin', 'lanes', 'gate', 'publish'] as const;
export type ReviewStep = (typeof REVIEW_STEPS)[number];

/** The task or review that an execution works on. `id` is `RUN_ID:TASK_ID` for a task. */
export interface Subject {
  kind: 'task' | 'review';
  repo: string;
  id: string;
}

/** An execution's input, and the part of each step's input that the step reads. */
export interface Assignment {
  subject: Subject;
  /** The worker's random key and generation. */
  worker: string;
  loops: number;
  /** The lane's name, for a step inside the review's Map state. */
  lane?: string;
}

/** Each step's output, which is the next step's input. */
export interface Progress<Step extends string = string> extends Assignment {
  /** `done`: nothing is left. `stop`: a newer worker has taken over. */
  next: Step | 'done' | 'stop';
  /** What comes before `next`: nothing, a plain Wait, or a task-token wait that a wake ends early. */
  wait: 'none' | 'timer' | 'wake';
  /** At least 1 unless `wait` is `none`. */
  waitSeconds: number;
  wakeSeq: number;
  status: string;
  reason: string;
  /** With `next: 'lanes'`: the Map's items. */
  lanes?: Progress<LaneStep>[];
}

/** The Lambda timeout of every function that calls an agent or GitHub on an intent. */
export const STEP_SECONDS = 60;
/** The Lambda timeout of the functions that ask a model, run a scanner or read a whole change. */
export const SLOW_STEP_SECONDS = 300;
