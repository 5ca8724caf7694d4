import { onTestFinished } from 'vitest';
import { startWorld } from './world.ts';

export { REPO, until } from './world.ts';

/** A world that closes with the test. */
export async function testWorld(options) {
  const world = await startWorld(options);
  onTestFinished(() => world.close());
  return world;
}
