import { MINUTE } from '../../../shared/base/time.ts';
import { SUMMARY_MARKER } from '../../../shared/review/format/comment.ts';
import { waitIdOf } from '../../../shared/task/record/waiting.ts';
import { CHECK_FAILS } from './proof.ts';

export const drawPolicy = (sim, { agents, isBrisk, check }, user) => ({
  auto_merge: sim.chance(isBrisk ? 0.95 : 0.75),
  auto_plan_approval: isBrisk || sim.chance(0.8),
  skip_review: sim.chance(isBrisk && !check ? 0.9 : 0.1),
  review_lanes: sim.pick([['correctness'], ['correctness'], ['correctness', 'quality']]),
  merge_fresh: sim.chance(isBrisk ? 0.1 : 0.3),
  follow_up_lines: sim.pick([0, 2, 2, 150]),
  ...agents.choose(user),
});

/** People at the CLI. */
export function simulatedUsers(sim, world, cloud) {
  const { watch, github, pauses, plans, pushes, breakdowns, agents, accepted, team, backlog, proof, later } = world;
  const counts = { releases: 0, staleReleases: 0, moves: 0, brokenBases: 0 };
  const attended = new Set();
  const firstHeld = new Map();

  /** As the CLI does it: a call with an idempotency key is repeated until it is answered. */
  async function ask(user, route, params, body = {}) {
    for (;;) {
      const [method, area, path = ''] = route.split(' ');
      const reply = await cloud.invoke('api', {
        routeKey: `${method} /v1/${area}/{owner}/{name}${path}`,
        pathParameters: { owner: 'example', name: 'shop', ...params },
        body: JSON.stringify(body),
        requestContext: { authorizer: { iam: { userArn: user } } },
      });
      sim.trace(user, route, params.task ?? '', reply?.statusCode, reply?.statusCode === 200 ? '' : reply?.body);
      if (reply?.statusCode < 500 || !body.idempotency_key)
        return { status: reply?.statusCode, body: reply?.body && JSON.parse(reply.body) };
      await sim.sleep(sim.between(100, 5000));
    }
  }

  const call = (user, route, params, body) =>
    pauses.allow('task' in params, async () => (await ask(user, route, params, body)).status);

  async function startRun(user) {
    if (backlog.exists && user === 'first') return backlog.start(ask);
    const policy = drawPolicy(sim, world, user);
    const titles = sim
      .pick([['a'], ['a', 'b'], ...(world.isBrisk ? [] : [['a'], ['a'], ['a', 'b', 'c']])])
      .map((letter) => `Task ${letter} of ${user}`);
    const base = world.isBrisk ? 'main' : sim.pick([undefined, undefined, 'main', 'release']);
    for (const title of titles) watch.policies.set(title, { ...policy, base: base ?? 'main' });
    const plan = plans.drawPlan(titles);
    const status = await call(
      user,
      'POST overrides /runs',
      {},
      { idempotency_key: `run-of-${user}`, request: user, base, policy, plan },
    );
    sim.require(status === 200, `3: a good request was refused with ${status}`);
    for (const title of titles) accepted.add(title);
  }

  /** Sets aside a finding that the summary comment shows, which may be out of date. */
  async function dismiss(user, pull) {
    const summary = pull?.comments.find(({ body }) => body.includes(SUMMARY_MARKER))?.body ?? '';
    const post = (finding) =>
      call(
        user,
        'POST overrides /dismissals',
        {},
        { finding, reason: 'It is meant that way.', pull_request: pull.number },
      );
    const failure = /f-[0-9a-f]+/.exec(summary.split(`${CHECK_FAILS}**`)[1] ?? '')?.[0];
    if (failure) return proof.dismissing(pull, () => post(failure));
    const idOf = ({ severity, title }) => /f-[0-9a-f]+/.exec(summary.split(`**${severity}: ${title}**`)[1] ?? '')?.[0];
    const defect = sim.pick(watch.raisedOn(pull).filter((one) => idOf(one) && !watch.isDismissed(pull, one)));
    if (!defect) return;
    const finding = idOf(defect);
    sim.trace(user, 'dismisses', finding, defect.severity, defect.title);
    await watch.dismissing(pull, defect, () => post(finding));
  }

  /** A CLI that has given up on a call repeats it, while the first may still be running. */
  function send(user, params, turn) {
    const body = { idempotency_key: `${user}-says-${turn}`, message: `Remark ${turn} of ${user}` };
    const once = () => call(user, 'POST overrides /tasks/{task}/send', params, body);
    return sim.chance(0.4) ? Promise.all([once(), once()]) : once();
  }

  /** The tree is one that they have read, and the agent may have made another since. */
  async function release(user, params, { title, held }) {
    if (!held) return;
    const tree = sim.pick([held.tree, firstHeld.get(title)]);
    pushes.released.add(tree);
    const status = await call(user, 'POST overrides /tasks/{task}/release', params, { tree });
    if (status === 200) counts.releases++;
    if (status === 409 && tree !== held.tree) counts.staleReleases++;
  }

  /** Mostly of the hold that they were shown. Somebody may write or push while they read. */
  async function releaseHold(user, params, task) {
    const pull = github.pulls[task.pull?.number - 1];
    if (!pull || task.status === 'awaiting_release') return;
    const { wait } = task;
    const isPinned = wait?.kind === 'held' && sim.chance(0.7);
    const named = isPinned
      ? { remarks: wait.remarks, heads: wait.files.length > 0 ? [task.pull.head] : [] }
      : undefined;
    // One that names no head is also for the dependants of a task that has been merged meanwhile.
    const isForDependants = task.status === 'merged';
    const body = isForDependants ? {} : { head_sha: task.pull.head, wait_id: isPinned ? waitIdOf(task) : undefined };
    const ask = () => call(user, 'POST overrides /tasks/{task}/release', params, body);
    if (isForDependants) return watch.goneOnFrom.add(task.title) && ask();
    if (sim.chance(0.4)) team.signal(pull);
    await team.releasing(pull, named, ask);
    if (sim.chance(0.2)) github.pushAsPerson(pull);
  }

  /** Two people may press the button at once. */
  function revert(user, params) {
    const once = () => call(user, 'POST repos /tasks/{task}/revert', params);
    return sim.chance(0.6) ? Promise.all([once(), once()]) : once();
  }

  /** Somebody answers most holds and broken bases, once, even after the storm. */
  function attend() {
    const answers = {
      held: { unhold: 8, none: 2 },
      broke_base: { revert: 5, unhold: 2, none: 3 },
      awaiting_release: { 'send release': 4, none: 6 },
      ...(proof && { decision: { review: 4, dismiss: 4, none: 2 } }),
    };
    for (const { title, wait, status } of cloud.table.values('tasks#')) {
      const kind = wait?.kind ?? status;
      if (!answers[kind] || attended.has(`${title} ${kind}`)) continue;
      const turn = `late-${attended.add(`${title} ${kind}`).size}`;
      if (kind === 'broke_base') counts.brokenBases++;
      const verbs = sim.choose(answers[kind]).split(' ');
      for (const [at, verb] of verbs.entries())
        if (verb !== 'none') later(at * 3 * MINUTE, () => act('first', turn, { title, verb }));
    }
  }

  const retry = (user, params, { title }, body) =>
    breakdowns.retrying(title, () => call(user, 'POST overrides /tasks/{task}/retry', params, body));

  async function move(user, params, task) {
    if ((await retry(user, params, task, agents.chooseAnother(task.title))) === 200) counts.moves++;
  }

  /** Mostly what the task is waiting for, and now and then anything at all. With `butting`, that verb on that task. */
  function act(user, turn, butting) {
    const task = butting ? watch.taskFor(butting.title) : sim.pick(cloud.table.values('tasks#'));
    if (!task) return;
    if (task.held && !firstHeld.has(task.title)) firstHeld.set(task.title, task.held.tree);
    const fitting = {
      awaiting_plan_approval: 'approve',
      awaiting_user_feedback: 'send',
      awaiting_release: sim.pick(['release', 'release', 'send']),
      review_passed: 'merge',
      failed: 'retry',
      paused: 'retry',
      waiting_human_review: sim.pick(['review', 'pass', 'dismiss']),
      needs_fix: 'dismiss',
      planned: 'edit',
    };
    const any = {
      sync: 5,
      advance: 4,
      merge: 2,
      dismiss: 4,
      send: 1,
      review: 1,
      approve: 1,
      retry: 1,
      next: 1,
      edit: 0.5,
      pass: 0.5,
      cancel: 0.7,
      skip: 0.3,
      delete: 0.2,
      move: 2,
      unhold: 0.5,
      revert: task.status === 'merged' ? 3 : 0.2,
    };
    const verb = butting?.verb || (sim.chance(0.7) && fitting[task.status]) || sim.choose(any);
    const params = { task: `${task.runId}:${task.id}` };
    if (verb === 'merge' || verb === 'skip') watch.askedToMerge.add(task.title);
    switch (verb) {
      case 'sync':
        return call(user, 'POST repos /sync', {});
      case 'advance':
        return call(
          user,
          'POST repos /advance',
          {},
          {
            all: true,
            auto_merge: sim.chance(0.5),
            answering: { plan: { flag: sim.chance(0.5) }, question: { flag: false } },
          },
        );
      case 'send':
        return send(user, params, turn);
      case 'review':
        return call(user, 'POST repos /tasks/{task}/review', params, { full: sim.chance(0.3) });
      case 'dismiss':
        return dismiss(user, github.pulls[task.pull?.number - 1]);
      case 'release':
        return release(user, params, task);
      case 'unhold':
        return releaseHold(user, params, task);
      case 'revert':
        return revert(user, params);
      case 'move':
        return agents.mayMove && move(user, params, task);
      case 'next':
        return plans.next(ask.bind(null, user), task);
      case 'edit':
        return plans.edit(ask.bind(null, user), task, `${user} ${turn}`);
      case 'pass':
        watch.passes.add(task.pull?.head);
        return (
          task.pull?.head &&
          call(user, 'POST overrides /tasks/{task}/review-pass', params, { head_sha: task.pull.head })
        );
      case 'skip':
        watch.mayBeSkipped.add(task.title);
        return call(user, 'POST overrides /tasks/{task}/merge', params);
      case 'delete':
        plans.deleting(task.title);
        backlog.deleting(task.title);
        return accepted.delete(task.title) && call(user, 'DELETE repos /tasks/{task}', params);
      case 'retry':
        return retry(user, params, task);
      case 'approve':
        return call(user, 'POST overrides /tasks/{task}/approve', params);
      default:
        return call(user, `POST repos /tasks/{task}/${verb}`, params);
    }
  }

  async function readTasks() {
    const read = ({ runId, id }) => ask('first', 'GET repos /tasks/{task}', { task: `${runId}:${id}` });
    const replies = await Promise.all(cloud.table.values('tasks#').map(read));
    return replies.filter(({ status }) => status === 200).map(({ body }) => body);
  }

  return { counts, readTasks, call, startRun, act, attend };
}
