import { BUGGY } from './reviewing.ts';
import { testWorld } from './test-world.ts';

/**
 * A task that merges by itself, whose pull request brings `files` to a repository that holds `before`.
 * `push(session, round)` answers each fix message, and `review` is every lane's script.
 */
export async function unattended({
  before,
  files = { 'count.js': BUGGY },
  push,
  review,
  lanes = ['correctness'],
  namesItsBase = true,
}) {
  const world = await testWorld({ files: before });
  world.jules.wakeMs = 0;
  world.jules.script = async (session) => {
    if (session.lane) return review(session, world.laneSessions().length);
    if (!namesItsBase) Object.defineProperty(session, 'changeSet', { set() {} });
    session.openPull(files);
    for (let round = 1; ; round++) {
      session.complete();
      await session.nextMessage();
      push(session, round);
    }
  };
  return { world, id: await world.run({ auto_merge: true, review_lanes: lanes }) };
}
