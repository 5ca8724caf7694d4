import { latch, opensPull, REPO, scene, UNREVIEWED } from './scene.ts';

/** A run of `{ label: depends_on }`. Each task works until it is let go, and one named `fails…` then fails. */
export async function startGraph(graph, policy = UNREVIEWED) {
  const world = await scene();
  const latches = {};
  const latchOf = (title) => (latches[title] ??= latch());
  world.jules.script = async (session) => {
    await latchOf(session.prompt);
    return session.prompt.startsWith('fails') ? session.fail('It broke.') : opensPull()(session);
  };
  const tasks = Object.entries(graph).map(([id, depends_on]) => ({ id, title: id, depends_on }));
  const [runId] = (await world.run(policy, { plan: { strategy: 'sequential_subtasks', tasks } })).split(':');
  const follow = (title, number) => ({
    ...world.follow(`${runId}:TASK-00${number}`, title),
    finish: () => latchOf(title).open(),
  });
  const readPlan = () => world.call('GET', `/runs/${runId}/plan`);
  return {
    ...Object.fromEntries(tasks.map(({ id }, at) => [id, follow(id, at + 1)])),
    world,
    runId,
    follow,
    readPlan,
    async edit(change, plan) {
      const { revision, tasks } = plan ?? (await readPlan());
      return world.request('POST', `/v1/overrides/${REPO}/runs/${runId}/plan`, { revision, tasks: change(tasks) });
    },
    statuses: async () => (await world.call('GET', `/runs/${runId}`)).tasks.map(({ status }) => status),
    listed: async () => (await world.call('GET', '/runs')).runs.map(({ status }) => status),
  };
}
