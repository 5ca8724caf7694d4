import { DAY, MINUTE } from '../../../../../shared/base/time.ts';
import { START } from '../../../simulation/scheduler.ts';
import { fileOf, flawedLine } from '../code.ts';
import { DAYS, startService } from '../service.ts';
import { whyWrong } from '../wrong.ts';
import { scriptedJules } from './agent.ts';
import { REPOS } from './script.ts';

/** Hands the whole script to the service at once, leaves it alone for three days, and says what came of it. */
export async function playWithJules(sim, product, { script, settings, policy }) {
  const jules = scriptedJules(sim, script, (task) => repos[task.repo]);
  const { repos, call, every } = startService(sim, product, {
    settings: { max_sessions: 15, poll_seconds: 120, ...settings },
    repositories: REPOS.map((name) => ({ name, requires: ['green', 'fresh'] })),
    hooks: { onOpen: (pull) => strike(pull, 'early'), onLanding: (pull) => strike(pull, 'late') },
    jules: jules.api,
  });

  const struck = new Set();
  /** The script's events for this moment, which befall only a task's first pull request. */
  function strike(pull, moment) {
    const { task } = pull;
    const repo = repos[task.repo];
    const event = `${task.name} ${moment}`;
    if (struck.has(event) || pull !== repo.pulls.find((one) => one.task === task)) return;
    struck.add(event);
    if (task.conflict === moment) repo.pushToBase(fileOf(task), 'currency = euro(cart)');
    if (task.lateDefect && moment === 'late') jules.write(pull, `${jules.textOf(pull)}\n${flawedLine('afterthought')}`);
  }

  /**
   * The pull requests that lack a reviewer, and for which Jules has no session left. It asks the service nothing.
   * One that conflicts needs no review: it is replaced.
   */
  function listStranded() {
    const lacking = Object.values(repos).flatMap((repo) =>
      repo.pulls
        .filter((pull) => pull.state === 'open' && !repo.conflicts(pull))
        .map((pull) => {
          const own = jules.sessions.filter(({ lane, request }) => lane && request.branch === pull.headBranch);
          const readers = own.filter(({ text }) => text === jules.textOf(pull));
          const full = 3 - readers.length;
          const mayFollowUp = policy.follow_up_lines !== 0 && own.length >= 3;
          return { pull, needs: mayFollowUp ? Number(readers.length === 0) : full };
        })
        .filter(({ needs }) => needs > 0),
    );
    const needed = lacking.reduce((sum, { needs }) => sum + needs, 0);
    return needed > jules.sessionsLeft() ? lacking.map(({ pull }) => pull.url) : [];
  }

  sim.spawn(async () => {
    for (const { name: request, repo } of script) {
      const run = { idempotency_key: `run-${request}`, request, policy: { auto_merge: true, ...policy } };
      await call('POST /v1/repos/{owner}/{name}/runs', { repo }, run);
    }
  });
  const stranded = new Set();
  every(
    () => MINUTE,
    () => {
      for (const url of listStranded()) stranded.add(url);
    },
  );

  const strandedByDay = [];
  for (let day = 1; day <= DAYS; day++) {
    // The first sessions come back a moment later.
    await sim.runUntil(() => sim.now >= START + day * DAY - 2 * MINUTE);
    strandedByDay.push(listStranded().length);
  }

  const landings = Object.values(repos).flatMap((repo) => repo.landings);
  const readTexts = jules.sessions.filter(({ reported }) => reported).map(({ text }) => text);
  const right = landings.filter((one) => !whyWrong(one, readTexts, { 'had no security review': one.task.uncovered }));
  return {
    merges: right.length,
    wrong: landings.length - right.length,
    sessions: jules.sessions.length,
    strandedByDay,
    everStranded: stranded.size,
  };
}
