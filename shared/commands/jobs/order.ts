/** A job that is due gets an agent, its share of the budget and a lease. */

import { randomUUID } from 'node:crypto';
import { promptsOf } from '../../agents/job-prompts.ts';
import { askOf, type Job, type JobSession, jobId, runId } from '../../agents/jobs.ts';
import { type JobOrder, LEASE_SECONDS } from '../../agents/protocol.ts';
import { blockOf, nextBlock } from '../../agents/usage/blocks.ts';
import { readUsage } from '../../agents/usage/record.ts';
import { endRun, takeRoom } from '../../agents/usage/runs.ts';
import { ServiceError } from '../../base/errors.ts';
import { SECOND } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import type { Doc } from '../../store/doc.ts';
import { chargeTask } from '../../task/record/charge.ts';
import { tasks } from '../../task/record/stored.ts';
import { wakeOwners } from './owners.ts';

export interface Claimant {
  runner: string;
  process: string;
  holding: string[];
}

/** `lacksMoney`: it waits for the budget. */
export type Claim = { job: JobOrder } | { dueAt?: number; lacksMoney?: boolean };

/**
 * A person may have aimed the pull request at another base. If it is to merge by itself, it must first be aimed back,
 * and would then bring along whatever it had taken from that other base.
 */
async function findBase(services: Services, { lane, owner, base: first }: JobSession) {
  const task = lane ? undefined : (await tasks.read(services, owner))?.value;
  const base = task?.pull?.baseBranch ?? first;
  return { base, may_merge_base: base === first || !task?.policy.auto_merge };
}

/** What blocks the agents that the job would have had sooner than `chosen`. */
async function describePassedOver(services: Services, agents: string[], chosen: string) {
  if (agents[0] === chosen) return;
  const usage = (await readUsage(services)).value;
  return agents.slice(0, agents.indexOf(chosen)).flatMap((agent) => blockOf(usage, agent)?.reason ?? [])[0];
}

/** `upToIt` is the session's jobs, and ends with this one. */
export async function leaseJob(
  services: Services,
  session: JobSession,
  doc: Doc<Job>,
  upToIt: Job[],
  { runner, process }: Claimant,
): Promise<Claim> {
  const { owner, task, lane, cloneUrl, branch, commit, pull, check } = session;
  const [job, earlier] = [doc.value, upToIt.slice(0, -1)];
  const [id, runs] = [jobId(session.id, job.number), job.runs + (job.lease ? 0 : 1)];
  const ask = askOf(session, job, upToIt);
  const payer = task ? { repo: owner.repo, id: task } : undefined;
  // A check calls no model, so it has no agent to wait for, and costs nothing.
  const room = check
    ? { agent: session.agent, usd: undefined }
    : await takeRoom(services, { ...ask, id: runId(id, runs), task: payer, lane });
  if (!('agent' in room)) return { dueAt: room.until, lacksMoney: room.wait?.kind === 'budget' };
  const { agent } = room;

  let readToken: string | undefined;
  try {
    readToken = await services.github(owner.repo).readOnlyToken();
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    const cause = error.needsPerson ? 'machine' : 'outage';
    const block = nextBlock({ cause, reason: error.message }, job.block, services.settings);
    await doc.save({ ...job, runs, lease: undefined, block });
    await endRun(services, runId(id, runs), { worked: false }, chargeTask);
    await wakeOwners(services, session);
    return { dueAt: block.until };
  }
  const [prompts, base, passedOver] = await Promise.all([
    promptsOf(services, session, job, earlier),
    findBase(services, session),
    describePassedOver(services, ask.agents, agent),
  ]);
  const lease = { id: job.lease?.id ?? randomUUID(), runner, process, until: Date.now() + LEASE_SECONDS * SECOND };
  await doc.save({ ...job, runs, agent, passedOver, lease });
  await wakeOwners(services, session);

  const { job_minutes, lane_minutes } = services.settings;
  return {
    job: {
      ...{ id, lease: lease.id, session: session.id, number: job.number, agent, kind: job.kind },
      ...{ repo: owner.repo, clone_url: cloneUrl, read_token: readToken, branch, commit, pull, check },
      ...prompts,
      ...base,
      merges_base: job.mergesBase ?? false,
      pushed: earlier.findLast(({ onBranch }) => onBranch)?.number ?? 0,
      minutes: job.kind === 'review' ? Math.min(job_minutes, lane_minutes) : job_minutes,
      max_cost_usd: room.usd,
    },
  };
}
