import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect } from 'vitest';
import { defaultScript, observed } from '../../local/sandbox/scripts.ts';
import { testWorld } from './test-world.ts';
import { startWorld, until } from './world.ts';

/** A read costs the host about as much as a step. */
const PAUSE_MS = 60;

export const BUG = 'return items.length - 1;';
export const BUGGY = `export function count(items) {\n  ${BUG}\n}\n`;
export const MENDED = 'export function count(items) {\n  return items.length;\n}\n';

export const bug = (fields = {}) => ({
  file: 'count.js',
  line: 2,
  severity: 'high',
  title: 'The count is one too low',
  quote: BUG,
  ...fields,
});

export const reports =
  (...findings) =>
  (session) =>
    session.report({ findings });

export const hasBug = ({ repo, commit }) => repo.read(commit, 'count.js').includes(BUG);
export const findsTheBug = (session) => session.report({ findings: hasBug(session) ? [bug()] : [] });
export const refusesSecurity = (session) =>
  session.lane === 'security' ? observed.refusal(session) : session.report();

/** Adds standalone reviews to a world. The sessions on each branch follow the script that is kept for that branch. */
export function withReviews(world) {
  const scripts = new Map();
  world.jules.script = (session) => (scripts.get(session.branch) ?? defaultScript)(session);
  const read = ({ id }) => world.call('GET', `/reviews/${id}`);
  const body = ({ lanes = ['correctness'], policy, ...named }) => ({
    idempotency_key: randomUUID(),
    policy: { review_lanes: lanes, ...policy },
    ...named,
  });

  return Object.assign(world, {
    scripts,
    ask: (named) => world.call('POST', '/reviews', body(named)),
    refusal: (named) => world.request('POST', '/reviews', body(named)),
    seen: (review, isThere) =>
      until(
        async () => {
          const view = await read(review);
          return isThere(view) ? view : sleep(PAUSE_MS);
        },
        async () => `${JSON.stringify(await read(review))}\n${world.errors().join('\n')}`,
      ),
    settled: (review) => world.seen(review, ({ settled }) => settled),
    review: async (named) => world.settled(await world.ask(named)),
    sessionsOn: (branch) => world.laneSessions().filter((session) => session.branch === branch),

    /** Commits to a new branch, and returns its name. */
    push(script, files = { 'count.js': BUGGY }, from = undefined) {
      const branch = `work-${scripts.size}`;
      scripts.set(branch, script);
      world.repo.commit(branch, files, { from, message: branch });
      return branch;
    },

    /** Opens a pull request from a new branch. */
    open(script, files, base = 'main') {
      const branch = world.push(script, files, base);
      return { branch, pull_request: world.repo.openPull({ branch, base }).number };
    },
  });
}

/** One world for a whole file, whose tests keep to branches of their own. */
export function sharedWorld(options = {}) {
  const world = {};
  beforeAll(async () => {
    const started = await startWorld({ ...options, settings: { max_sessions: 50, ...options.settings } });
    Object.assign(world, withReviews(started));
  });
  afterAll(async () => {
    const errors = world.errors();
    await world.close();
    expect(errors).toEqual([]);
  });
  return world;
}

export const lanesOf = ({ result }) => Object.fromEntries(result.lanes.map(({ name, outcome }) => [name, outcome]));
export const reasonsOf = ({ result }) => result.reasons.join(' ');

/** The same for one test, which needs its own settings, keys or clock. */
export const ownWorld = async (options) => withReviews(await testWorld(options));

export const neverEnds = (session) => session.nextMessage();
