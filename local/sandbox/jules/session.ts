import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { diff } from '../diff.ts';
import type { Files } from '../git.ts';
import { LOGINS, type Pull } from '../github/model.ts';
import type { Repo } from '../github/repo.ts';
import { type Report, writeReport } from '../report.ts';
import { type Activity, hexId, nextTime } from './activities.ts';
import type { Jules } from './jules.ts';

export const NewSession = z.strictObject({
  prompt: z.string().min(1),
  title: z.string().optional(),
  requirePlanApproval: z.boolean().optional(),
  automationMode: z.enum(['AUTOMATION_MODE_UNSPECIFIED', 'AUTO_CREATE_PR']).optional(),
  sourceContext: z.strictObject({
    source: z.string(),
    githubRepoContext: z.strictObject({ startingBranch: z.string().min(1) }),
    workingBranch: z.string().optional(),
    environmentVariablesEnabled: z.boolean().optional(),
  }),
});

type Working = 'QUEUED' | 'PLANNING' | 'IN_PROGRESS';
/** Users report these two, which the documentation does not list. */
type Unlisted = 'CANCELLED' | 'COMPLETED_UNKNOWN';
type State =
  Working | Unlisted | 'AWAITING_PLAN_APPROVAL' | 'AWAITING_USER_FEEDBACK' | 'PAUSED' | 'FAILED' | 'COMPLETED';

/** Ends a script that acts after its session was archived or the sandbox closed. */
export class Stopped extends Error {
  override name = 'Stopped';
}

const digits = () => `${randomInt(1e9, 9e9)}${randomInt(1e8, 1e9)}`;

export class Session {
  readonly id = digits();
  /** The create call's body. */
  readonly request: z.infer<typeof NewSession>;
  readonly title: string;
  readonly prompt: string;
  /** Undefined for a coding session. */
  readonly lane: string | undefined;
  readonly repo: Repo;
  readonly branch: string;
  /** The checkout, fixed at creation. Empty when the starting branch does not exist. */
  readonly commit: string;
  readonly createdAt = nextTime(0n, 0);
  readonly activities: Activity[] = [];
  readonly messages: string[] = [];
  /** How many `:approvePlan` calls arrived. */
  approvals = 0;
  state: State = 'QUEUED';
  /** What reads still show, between a message and the session waking. */
  staleState?: State;
  updatedAt = this.createdAt;
  archived = false;
  /** Why it last failed. */
  failure = '';
  reads = 0;
  /** The latest of `pulls`. */
  pull?: Pull;
  readonly pulls: Pull[] = [];
  /** The whole change so far. */
  changeSet?: object;

  readonly #jules: Jules;
  readonly #inbox: string[] = [];
  #files: Files = {};
  #planApproved = false;
  #planId = '';
  #waiting?: (message: string | undefined) => void;
  #wakeTimer?: NodeJS.Timeout;
  #onRead?: () => void;

  constructor(jules: Jules, repo: Repo, request: Session['request']) {
    this.#jules = jules;
    this.repo = repo;
    this.request = request;
    this.prompt = request.prompt;
    this.title = request.title || request.prompt;
    this.lane = /^Review \(([^)]+)\)/.exec(this.title)?.[1];
    this.branch = request.sourceContext.githubRepoContext.startingBranch;
    this.commit = repo.branches.get(this.branch)?.sha ?? '';
  }

  get working(): boolean {
    return ['QUEUED', 'PLANNING', 'IN_PROGRESS'].includes(this.state);
  }

  // What a script does.

  /** Resolves with the message that asks for another plan, or with undefined once this one is approved. */
  async plan(steps: (string | { title: string; description?: string })[]): Promise<string | undefined> {
    this.#planId = hexId();
    const numbered = steps.map((step, index) => ({
      id: hexId(),
      ...(typeof step === 'string' ? { title: step } : step),
      index,
    }));
    this.log({ planGenerated: { plan: { id: this.#planId, steps: numbered } } });
    if (this.#planApproved) return undefined;
    if (!this.request.requirePlanApproval) return void this.#approve(1);
    this.#enter('AWAITING_PLAN_APPROVAL');
    return this.#listen();
  }

  progress(text = '') {
    const artifacts = this.changeSet && [{ changeSet: this.changeSet }];
    this.log({ progressUpdated: { title: text.slice(0, 80), description: text }, artifacts });
  }

  say(agentMessage: string) {
    this.log({ agentMessaged: { agentMessage } });
  }

  report(report?: Report) {
    this.say(`The review is done.\n\n${writeReport(this, report)}`);
  }

  ask(question: string): Promise<string> {
    this.say(question);
    this.#enter('AWAITING_USER_FEEDBACK');
    return this.nextMessage();
  }

  /** Changes files in the VM and pushes nothing. With no files it gives an empty change set. */
  patch(files: Files) {
    this.#requireRunning();
    this.#files = { ...this.#files, ...files };
    const { git } = this.repo;
    const base = this.repo.at(this.commit);
    const unidiffPatch = diff(git, base, git.commit(git.edit(base.tree, this.#files), [base], 'Work')).unified;
    this.changeSet = { source: this.request.sourceContext.source, gitPatch: { unidiffPatch, baseCommitId: base.sha } };
    this.progress('Updated the working tree');
  }

  /** Pushes whatever the automation mode, so that a script can break the rules. */
  openPull(files: Files, options: { title?: string; body?: string; draft?: boolean; branch?: string } = {}): Pull {
    this.patch(files);
    const { title = this.title, draft } = options;
    const branch = options.branch ?? this.request.sourceContext.workingBranch ?? `jules/task-${this.id}`;
    const link = `*PR created automatically by Jules for task [${this.id}](https://jules.google.com/task/${this.id})*`;
    const body = `${options.body ?? title}\n\n---\n${link}`;
    this.repo.commit(branch, this.#files, { from: this.commit, message: title, by: LOGINS.jules });
    this.pull = this.repo.openPull({ branch, base: this.branch, title, body, draft, author: LOGINS.jules });
    this.pulls.push(this.pull);
    this.#watch(this.pull);
    return this.pull;
  }

  #watch(pull: Pull) {
    const jules = this.#jules;
    this.repo.watchers.push({
      onInlineComments: ({ number, author }) => {
        if (number === pull.number && author === LOGINS.operator && !jules.reactiveMode) void jules.react(this);
      },
      onRedCheck: (sha) => {
        if (sha === pull.head.sha && jules.ciFixer) void jules.react(this);
      },
    });
  }

  /** `merge` takes in the base branch, as resolving a conflict does. `stale` re-applies all work to the first checkout. */
  push(files: Files, options: { merge?: boolean; stale?: boolean; message?: string } = {}): string {
    if (!this.pull) throw new Error('push() needs a pull request: call openPull() first.');
    this.patch(files);
    return this.repo.commit(this.pull.branch, options.stale ? this.#files : files, {
      merge: options.merge ? this.pull.base : undefined,
      treeOf: options.stale ? this.commit : undefined,
      message: options.message,
      thenEmpty: this.#jules.emptyCommits,
      by: LOGINS.jules,
    });
  }

  /** Logs no `sessionCompleted`, which the real service often leaves out. */
  complete(state: 'COMPLETED' | Unlisted = 'COMPLETED') {
    this.#requireRunning();
    this.#enter(state);
  }

  fail(reason: string) {
    this.log({ sessionFailed: { reason } });
    this.failure = reason;
    this.#enter('FAILED');
  }

  pause() {
    this.#enter('PAUSED');
  }

  /** The state stays as it is until a message comes. */
  async nextMessage(): Promise<string> {
    return (await this.#listen()) ?? this.nextMessage();
  }

  /** Waits until the session or its activities have been read this many more times: a long wait, with no clock. */
  async polled(times = 1) {
    for (let seen = 0; seen < times; seen++)
      await new Promise<void>((resolve) => {
        this.#onRead = resolve;
      });
  }

  /** Any activity, by its fields on the wire. */
  log(fields: object) {
    this.#requireRunning();
    this.#enter('IN_PROGRESS');
    this.#record('agent', fields);
  }

  // What the API does.

  /** Counts a read, and tells whether the session is still too young to show. */
  read(): boolean {
    this.#onRead?.();
    return this.reads++ < this.#jules.youngReads;
  }

  receive(userMessage: string) {
    this.messages.push(userMessage);
    this.#inbox.push(userMessage);
    this.#record('user', { userMessaged: { userMessage } }, `task-${this.id}-activity-step-${digits()}`);
    if (!this.#waiting || this.staleState) return;
    if (this.state === 'COMPLETED' && this.#jules.wakeMs > 0) {
      this.staleState = this.state;
      this.#wakeTimer = setTimeout(() => this.wake(), this.#jules.wakeMs).unref();
      this.#enter('IN_PROGRESS');
    } else this.wake();
  }

  /** Hands the oldest message to the script. */
  wake() {
    clearTimeout(this.#wakeTimer);
    this.staleState = undefined;
    this.#enter(this.state === 'AWAITING_PLAN_APPROVAL' ? 'PLANNING' : 'IN_PROGRESS');
    this.#resume(this.#inbox.shift());
  }

  approvePlan() {
    this.approvals++;
    if (this.state !== 'AWAITING_PLAN_APPROVAL') return;
    this.#approve(2);
    this.#resume(undefined);
  }

  archive() {
    this.archived = true;
    clearTimeout(this.#wakeTimer);
    this.staleState = undefined;
    if (this.state !== 'COMPLETED' && this.state !== 'FAILED') this.pause();
  }

  #approve(times: number) {
    this.#planApproved = true;
    for (let logged = 0; logged < times; logged++) this.#record('user', { planApproved: { planId: this.#planId } });
    this.#enter('IN_PROGRESS');
  }

  #listen() {
    return new Promise<string | undefined>((resolve) => {
      this.#waiting = resolve;
      if (this.#inbox.length > 0) this.wake();
    });
  }

  #resume(message: string | undefined) {
    this.#waiting?.(message);
    this.#waiting = undefined;
  }

  #requireRunning() {
    if (this.#jules.closed || (this.archived && this.state === 'PAUSED')) throw new Stopped();
  }

  /** `updateTime` follows the state alone, and stands still while activities arrive. */
  #enter(state: State) {
    if (state === this.state) return;
    this.state = state;
    this.updatedAt = nextTime(this.updatedAt, 1);
    this.#jules.noteLoad();
  }

  #record(originator: Activity['originator'], fields: object, id = hexId()) {
    const nanos = nextTime(this.activities.at(-1)?.nanos ?? this.createdAt, this.activities.length);
    this.activities.push({ id, nanos, originator, fields });
  }
}
