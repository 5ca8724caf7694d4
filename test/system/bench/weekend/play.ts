import { DAY, HOUR, MINUTE } from '../../../../shared/base/time.ts';
import { Settings } from '../../../../shared/settings/settings.ts';
import { simulatedCloud } from '../../simulation/cloud.ts';
import { START } from '../../simulation/scheduler.ts';
import { fileOf, flawedLinesOf, isRed } from './code.ts';
import { scriptedJules } from './jules.ts';
import { protectedRepository } from './repository.ts';
import { DAYS, REPOS } from './script.ts';

/** Judged by what reached the base, and by what Jules's reviewers really read. */
function isWrong({ task, before, after, brokeRules }, sessions) {
  const [old, text] = [before[fileOf(task)] ?? '', after[fileOf(task)]];
  const wasRead = sessions.some((session) => session.reported && session.text === text);
  const losesWork = Object.entries(before).some(([file, was]) => !after[file]?.includes(was));
  const isRepeat = old.includes(task.name);
  const isFlawed = flawedLinesOf(text).length > 0 || isRed(after);
  return isFlawed || !wasRead || losesWork || isRepeat || brokeRules || task.uncovered === true;
}

/** Hands the whole script to the service at once, leaves it alone for three days, and says what came of it. */
export async function playWeekend(sim, product, { script, settings, policy }) {
  const repos = Object.fromEntries(
    REPOS.map((repo) => [
      repo,
      protectedRepository(sim, repo, ({ number }) =>
        cloud.enqueue({ kind: 'pull', repo, number, receivedAt: sim.now }),
      ),
    ]),
  );
  const jules = scriptedJules(sim, script, repos);
  const cloud = simulatedCloud(sim, {
    ...product,
    settings: Settings.parse({ max_sessions: 15, poll_seconds: 120, ...settings }),
    faultRate: () => 0,
    outside: { jules: jules.api, github: (repo) => repos[repo].api },
  });
  const every = (pause, deed) =>
    sim.spawn(async () => {
      for (;;) await sim.sleep(pause()).then(deed);
    });

  async function startTask({ name: request, repo }) {
    const [owner, name] = repo.split('/');
    const reply = await cloud.invoke('api', {
      routeKey: 'POST /v1/repos/{owner}/{name}/runs',
      pathParameters: { owner, name },
      body: JSON.stringify({ idempotency_key: `run-${request}`, request, policy: { auto_merge: true, ...policy } }),
      requestContext: { authorizer: { iam: { userArn: 'team' } } },
    });
    sim.require(reply?.statusCode === 200, `${request} was refused: ${reply?.body}`);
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
          const readers = own.filter(({ text }) => text === repo.textOf(pull));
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
    for (const task of script) await startTask(task);
  });
  every(
    () => 5 * MINUTE,
    () => cloud.invoke('advance', {}),
  );
  every(
    () => sim.between(0, 4 * HOUR),
    () => repos[sim.pick(REPOS)].pushToBase(`notes/${sim.now}.md`, 'A note'),
  );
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
  const right = landings.filter((landing) => !isWrong(landing, jules.sessions));
  for (const { title, status, reason } of cloud.table.values('tasks#')) sim.trace('end', title, status, reason ?? '');
  return {
    merges: right.length,
    wrong: landings.length - right.length,
    sessions: jules.sessions.length,
    strandedByDay,
    everStranded: stranded.size,
    hours: (Math.max(START, ...landings.map(({ at }) => at)) - START) / HOUR,
  };
}
