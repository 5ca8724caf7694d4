/** People at the CLI. */
export function simulatedUsers(sim, { watch, github, pauses, plans, pushes, breakdowns, agents, accepted }, cloud) {
  const counts = { releases: 0, staleReleases: 0, moves: 0 };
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
    const policy = {
      auto_merge: sim.chance(0.75),
      auto_plan_approval: sim.chance(0.8),
      skip_review: sim.chance(0.1),
      review_lanes: sim.pick([['correctness'], ['correctness'], ['correctness', 'quality']]),
      merge_fresh: sim.chance(0.3),
      follow_up_lines: sim.pick([0, 2, 2, 150]),
      ...agents.choose(user),
    };
    const titles = sim
      .pick([['a'], ['a'], ['a'], ['a', 'b'], ['a', 'b', 'c']])
      .map((letter) => `Task ${letter} of ${user}`);
    const base = sim.pick([undefined, undefined, 'main', 'release']);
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
    const summary = pull?.comments[0]?.body ?? '';
    const idOf = ({ severity, title }) => /f-[0-9a-f]+/.exec(summary.split(`**${severity}: ${title}**`)[1] ?? '')?.[0];
    const defect = sim.pick(watch.raisedOn(pull).filter((one) => idOf(one) && !watch.isDismissed(pull, one)));
    if (!defect) return;
    const body = { finding: idOf(defect), reason: 'It is meant that way.', pull_request: pull.number };
    sim.trace(user, 'dismisses', body.finding, defect.severity, defect.title);
    await watch.dismissing(pull, defect, () => call(user, 'POST overrides /dismissals', {}, body));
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
    };
    const verb = butting?.verb || (sim.chance(0.7) && fitting[task.status]) || sim.choose(any);
    const params = { task: `${task.runId}:${task.id}` };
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
        return accepted.delete(task.title) && call(user, 'DELETE repos /tasks/{task}', params);
      case 'retry':
        return retry(user, params, task);
      case 'approve':
        return call(user, 'POST overrides /tasks/{task}/approve', params);
      default:
        return call(user, `POST repos /tasks/{task}/${verb}`, params);
    }
  }

  return { counts, call, startRun, act };
}
