import { HOUR, MINUTE } from '../../../../shared/base/time.ts';
import { Settings } from '../../../../shared/settings/settings.ts';
import { simulatedCloud } from '../../simulation/cloud.ts';
import { simulatedRepository } from './github/repository.ts';

export const DAYS = 3;

/** The real handlers with their sweep and no faults, and repositories that send webhooks and that other people push to. */
export function startService(sim, product, { settings, repositories, hooks, ...agents }) {
  const repos = Object.fromEntries(
    repositories.map((about) => {
      const emit = (hint) => cloud.enqueue({ ...hint, repo: about.name, receivedAt: sim.now });
      return [about.name, simulatedRepository(sim, about, { emit, ...hooks })];
    }),
  );
  const cloud = simulatedCloud(sim, {
    ...product,
    settings: Settings.parse(settings),
    faultRate: () => 0,
    outside: { jules: {}, ...agents, github: (repo) => repos[repo].api },
  });

  const every = (pause, deed) =>
    sim.spawn(async () => {
      for (;;) await sim.sleep(pause()).then(deed);
    });
  every(
    () => 5 * MINUTE,
    () => cloud.invoke('advance', {}),
  );
  every(
    () => sim.between(0, 4 * HOUR),
    () => sim.pick(Object.values(repos)).pushToBase(`notes/${sim.now}.md`, 'A note'),
  );

  /** Gives the reply's body. */
  async function call(routeKey, { repo, ...params } = {}, body = undefined) {
    const [owner, name] = repo?.split('/') ?? [];
    const reply = await cloud.invoke('api', {
      routeKey,
      pathParameters: repo ? { owner, name, ...params } : params,
      body: body && JSON.stringify(body),
      requestContext: { authorizer: { iam: { userArn: 'team' } } },
    });
    if (reply?.statusCode !== 200) throw new Error(`${routeKey} was refused: ${reply?.body}`);
    return JSON.parse(reply.body);
  }

  return { repos, call, every };
}
