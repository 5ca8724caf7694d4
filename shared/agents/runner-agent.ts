/** Every agent that a runner starts. It only stores jobs: a runner claims them through the API. */

import pMap from 'p-map';
import { ServiceError } from '../base/errors.ts';
import { padTime } from '../base/time.ts';
import type { GitHub } from '../github/github.ts';
import type { Settings } from '../settings/settings.ts';
import type { Store } from '../store/doc.ts';
import { putLarge } from '../store/large.ts';
import type { Wait } from '../waits/wait.ts';
import type { Agent, NewSession } from './agent.ts';
import { activitiesOf, sessionView } from './job-views.ts';
import type { Job, JobSession } from './jobs.ts';
import {
  addJob,
  askOf,
  isNewWork,
  isOpen,
  jobId,
  jobSessions,
  listJobs,
  listQueue,
  readText,
  sessionOfJob,
  sessionPartition,
  stopJobs,
} from './jobs.ts';
import type { JobKind } from './protocol.ts';
import { readUsage, type Usage } from './usage/record.ts';
import { type Ask, findWait } from './usage/room.ts';

interface RunnerAgentOptions {
  names: string[];
  store: Store;
  settings: Settings;
  github: GitHub;
  requireReady: Agent['requireReady'];
  wakeRunner(news: 'job' | 'stop'): void;
}

/** A run's id repeats from one service to the next, and the session's id does not. A slash would clash with a branch `jules-agent`. */
const branchFor = ({ owner, marker }: NewSession) =>
  `jules-agent-${owner.id.replace(':', '-').toLowerCase()}-${marker.slice(-6)}`;

function placeOfWork(session: NewSession): Pick<JobSession, 'base'> & Partial<JobSession> {
  if (!session.automationMode)
    return { ...session.pinned, base: session.branch, lane: session.lane, task: session.task };
  return { base: session.branch, branch: session.takesOver ?? branchFor(session), task: session.owner.id };
}

/** Until a plan is approved, every job only plans. */
function kindOfNext({ lane, check, plansFirst }: JobSession, earlier: Job[]): JobKind {
  if (lane) return check ? 'check' : 'review';
  return plansFirst && !earlier.some(({ approves }) => approves) ? 'plan' : 'code';
}

/** What the session's next job asks for, if only room can be keeping it back. */
function askOfWaiting(session: JobSession, all: Job[]): Ask | undefined {
  const next = all.find((job) => isOpen(session, job));
  if (!next || next.lease || next.end || (next.block?.until ?? 0) > Date.now() || session.check) return;
  return askOf(session, next, all);
}

export function runnerAgent({ names, store, settings, github, requireReady, wakeRunner }: RunnerAgentOptions): Agent {
  const [name = '', ...nextAgents] = names;
  const readJobs = async (id: string) => (await listJobs(store, id)).map(({ value }) => value);

  async function requireSession(id: string): Promise<JobSession> {
    const doc = await jobSessions.read(store, id);
    if (!doc) throw new ServiceError('not_found', `${name} has no session ${id}.`);
    return doc.value;
  }

  /** The wait of the first begun job that lacks money, since new work stands behind that. */
  async function findOwedWait(usage: Usage): Promise<Wait | undefined> {
    for (const { value } of (await listQueue(store)).filter((entry) => !entry.value.isNew)) {
      const session = (await jobSessions.read(store, value.session))?.value;
      const ask = session && askOfWaiting(session, await readJobs(session.id));
      const wait = ask && findWait(usage, settings, ask);
      if (wait?.kind === 'budget') return wait;
    }
  }

  async function whyNoRoom(session: JobSession, all: Job[]): Promise<Wait | undefined> {
    const ask = askOfWaiting(session, all);
    if (!ask) return;
    const usage = (await readUsage(store)).value;
    // A claim takes the job's room a moment before it stores the lease.
    if (usage.running.some(({ id }) => sessionOfJob(id) === session.id)) return;
    return findWait(usage, settings, ask) ?? (all.every(isNewWork) ? findOwedWait(usage) : undefined);
  }

  return {
    requireReady,

    async createSession(asked) {
      const { marker: id, owner, title } = asked;
      const takesOver = asked.automationMode && asked.takesOver;
      const session: JobSession = {
        ...placeOfWork(asked),
        id,
        agent: name,
        nextAgents,
        owner,
        title,
        prompt: await putLarge(store, sessionPartition(id), asked.prompt),
        cloneUrl: (await github(asked.repo).describe()).cloneUrl,
        plansFirst: asked.requirePlanApproval && !takesOver,
        createdAt: Date.now(),
      };
      // The session's own item comes last, so a session is either whole or not there.
      if (!takesOver) await addJob(store, id, 0, { kind: kindOfNext(session, []) });
      await jobSessions.create(store, id, session);
      wakeRunner('job');
      return { id };
    },

    findSession: async (id) => (await jobSessions.read(store, id)) && { id },

    async getSession(id) {
      const session = await requireSession(id);
      const all = await readJobs(id);
      return sessionView(session, all, await readText(store, id, session.prompt), await whyNoRoom(session, all));
    },

    async listActivities(id, after) {
      const from = after ? Date.parse(after) : 0;
      const recent = (await readJobs(id)).filter(({ at, end }) => (end?.at ?? at) >= from);
      const read = async (job: Job) =>
        activitiesOf(id, job, {
          message: await readText(store, id, job.message),
          words: await readText(store, id, job.end?.words),
        });
      return (await pMap(recent, read, { concurrency: 8 }))
        .flat()
        .filter(({ time }) => !after || time > padTime(after))
        .sort((a, b) => a.time.localeCompare(b.time));
    },

    async sendMessage(id, text, { mergesBase } = {}) {
      const session = await requireSession(id);
      // A text is stored by its contents, which end with the call's marker, so a repeat finds its own job.
      const message = await putLarge(store, sessionPartition(id), text);
      for (let all = await readJobs(id); !all.some((job) => job.message === message); all = await readJobs(id)) {
        await addJob(store, id, all.length, { kind: kindOfNext(session, all), message, mergesBase });
      }
      wakeRunner('job');
    },

    async approvePlan(id) {
      const all = await readJobs(id);
      if (all.some(({ approves }) => approves)) return;
      const last = all.at(-1);
      if (last?.kind !== 'plan' || !last.end || last.end.failure)
        throw new ServiceError('rejected', `${name} has no plan that waits.`);
      await addJob(store, id, last.number, { kind: 'code', approves: jobId(id, last.number) });
      wakeRunner('job');
    },

    async archive(id) {
      await stopJobs(await jobSessions.read(store, id), (await readJobs(id)).length);
      wakeRunner('stop');
    },
  };
}
