import { DAY } from '../../../../../shared/base/time.ts';
import { START } from '../../../simulation/scheduler.ts';
import { DAYS, startService } from '../service.ts';
import { scriptedAgent } from './agent.ts';
import { LABEL, requestFor, scriptedColleagues } from './colleagues.ts';
import { judge } from './judge.ts';
import { startRunner } from './runner.ts';
import { watchScarcity } from './scarcity.ts';
import { REPOSITORIES } from './script.ts';
import { meteredVendors, SCARCE } from './vendors.ts';

const MONDAY = START + DAYS * DAY;
/** Nothing then holds work back, so the script's events meet as they were timed to. */
const AMPLE = { agent: 'claude', daily_budget_usd: 1000 };

/** Hands the backlog to the service, leaves it alone for three days, and then opens the inbox. */
export async function playWithTeam(sim, product, { script, isScarce }) {
  const { repos, call, every } = startService(sim, product, {
    settings: isScarce ? SCARCE : AMPLE,
    repositories: REPOSITORIES,
    hooks: {
      taskOf: (branch) => agent.jobs.find((job) => job.branch === branch).task,
      onOpen: (pull) => colleagues.onOpen(pull),
    },
    runner: { check: async () => [], wake: () => wakeRunner() },
  });
  const vendors = isScarce ? meteredVendors(sim) : undefined;
  const sumUp = vendors && watchScarcity(sim, script, vendors, every);
  const agent = scriptedAgent(sim, script, repos, vendors);
  const colleagues = scriptedColleagues(sim, repos);
  const wakeRunner = startRunner(sim, call, agent);

  async function handOver(repo) {
    const policy = { auto_merge: true };
    const own = script.filter((task) => task.repo === repo);
    const plans = own.filter(({ follows }) => follows).map((second) => [second.first, second]);
    const planned = plans.flat().map(({ name }) => name);
    for (const task of own.filter(({ name }) => !planned.includes(name))) colleagues.fileIssue(task);

    for (const tasks of plans) {
      const plan = { strategy: 'sequential_subtasks', tasks: tasks.map(requestFor) };
      const run = { idempotency_key: `run-${tasks[0].name}`, request: 'Two steps', plan, policy };
      await call('POST /v1/repos/{owner}/{name}/runs', { repo }, run);
    }
    for (let cursor; cursor !== null; )
      ({ cursor } = await call('POST /v1/repos/{owner}/{name}/issues', { repo }, { label: LABEL, policy, cursor }));
  }

  let inbox;
  sim.spawn(async () => {
    for (const repo of Object.keys(repos)) await handOver(repo);
    await sim.sleep(MONDAY - sim.now);
    inbox = await call('GET /v1/inbox');
  });
  await sim.runUntil(() => inbox);
  for (const section of ['needs_you', 'working', 'queued'])
    for (const { title, reason } of inbox[section]) sim.trace('monday', section, title, reason);
  return { ...judge({ script, repos: Object.values(repos), jobs: agent.jobs, inbox, until: MONDAY }), ...sumUp?.() };
}
