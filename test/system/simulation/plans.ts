/**
 * Runs as graphs, and people who edit them. What each task depends on is known from what was asked, never from the table.
 * While the outcome of an edit is unknown, a task has two possible lists of dependencies, and either may be met.
 */
export function simulatedPlans(sim, { watch, github, greenBase, accepted }) {
  const counts = { dependants: 0, edits: 0, lostEdits: 0 };
  const possible = new Map();
  const deleted = new Set();
  const sentOn = new Set();
  const openNexts = [];
  const beingEdited = new Set();
  const runOf = (title) => title.split(' of ')[1];
  const someOf = (titles) => titles.filter(() => sim.chance(0.5));

  const isBaseSound = (pull) => pull.isReverted || watch.goneOnFrom.has(pull.task) || !greenBase.jobHoldingUp(pull);
  const isMet = (title, trail) =>
    github.pulls.some((pull) => pull.task === title && pull.state === 'merged' && isBaseSound(pull)) ||
    (deleted.has(title) && !trail.includes(title) && mayStart(title, trail));
  const mayStart = (title, trail = []) =>
    sentOn.has(title) ||
    openNexts.includes(runOf(title)) ||
    possible.get(title).some((list) => list.every((one) => isMet(one, [...trail, title])));

  /** Tasks in this order, each with no `depends_on` or with some of those before it. */
  function drawTasks(titles, started = [], labelOf = (title) => title) {
    return titles.map((title, at) => {
      const before = [...started, ...titles.slice(0, at)];
      const named = sim.chance(0.5) ? someOf(before) : undefined;
      return {
        task: { id: labelOf(title), title, depends_on: named?.map(labelOf) },
        waitsFor: named ?? before.slice(-1),
      };
    });
  }

  async function editOnce(ask, { runId, title: anyTitle }, turn) {
    const { status, body: plan } = await ask('GET repos /runs/{run}/plan', { run: runId });
    if (status !== 200) return;
    const ids = new Map([...plan.started, ...plan.tasks].map(({ id, title }) => [title, id]));
    const old = plan.tasks.map(({ title }) => title);
    const added = ids.size < 4 && sim.chance(0.5) ? [`Task ${turn} of ${runOf(anyTitle)}`] : [];
    const kept = old.filter(() => sim.chance(0.8));
    const titles = [...(sim.chance(0.5) ? kept.toReversed() : kept), ...added];
    const started = plan.started.map(({ title }) => title);
    const drawn = drawTasks(titles, started, (title) => ids.get(title) ?? title);
    const tasks = drawn.map(({ task }) => ({ ...task, details: sim.pick(['', `Reworded ${turn}`]) }));
    for (const title of added) watch.policies.set(title, watch.policies.get(anyTitle));
    // The person is typing, and a task may start meanwhile.
    await sim.sleep(sim.pick([0, 30_000, 180_000]));

    const touched = [...old, ...added];
    const before = new Map(touched.map((title) => [title, possible.get(title) ?? []]));
    const after = (title) => drawn.filter(({ task }) => task.title === title).map(({ waitsFor }) => waitsFor);
    for (const title of touched) possible.set(title, [...before.get(title), ...after(title)]);
    const reply = await ask('POST overrides /runs/{run}/plan', { run: runId }, { revision: plan.revision, tasks });
    sim.require(reply.status !== 400, `plans: a good edit was refused: ${reply.body?.error?.message}`);
    if (!(reply.status < 500) || reply.status === 404) return;
    const won = reply.status === 200;
    counts[won ? 'edits' : 'lostEdits']++;
    for (const title of touched) possible.set(title, won ? after(title) : before.get(title));
    if (won) for (const title of added) if (!deleted.has(title)) accepted.add(title);
  }

  return {
    counts,
    deleting: (title) => deleted.add(title),

    drawPlan(titles) {
      const drawn = drawTasks(titles);
      for (const { task, waitsFor } of drawn) possible.set(task.title, [waitsFor]);
      return { strategy: 'sequential_subtasks', tasks: drawn.map(({ task }) => task) };
    },

    async edit(ask, task, turn) {
      if (beingEdited.has(task.runId) || task.issue) return;
      beingEdited.add(task.runId);
      await editOnce(ask, task, turn);
      beingEdited.delete(task.runId);
    },

    /** Until `next` has said which task it started, it may be any of the run's. */
    async next(ask, { runId, title }) {
      openNexts.push(runOf(title));
      const { status, body } = await ask('POST overrides /runs/{run}/next', { run: runId }, {});
      if (status === 200) sentOn.add(body.title);
      if (status < 500) openNexts.splice(openNexts.indexOf(runOf(title)), 1);
    },

    created({ lane, task }) {
      if (lane) return;
      const unsound = github.pulls.find(
        (pull) => possible.get(task).flat().includes(pull.task) && pull.state === 'merged' && !isBaseSound(pull),
      );
      const why = unsound
        ? `the base is not green since #${unsound.number}`
        : `its plan says ${JSON.stringify(possible.get(task))}`;
      sim.require(mayStart(task), `plans: ${task} started, and ${why}`);
      if (possible.get(task).some((list) => list.length > 0)) counts.dependants++;
    },
  };
}
