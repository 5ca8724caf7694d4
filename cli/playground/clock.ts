import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE } from '../../shared/base/time.ts';

/** Once the weekend is over, a minute of the agent's work takes this long: enough to watch each state go by. */
const LIVE_MINUTE_MS = 250;

export type PlaygroundClock = ReturnType<typeof createClock>;

/**
 * Sets this process's clock back while the weekend is made, so that the service itself writes every age.
 * The runner's clock stays true. It only measures durations, and a lease that runs out in a jump is renewed, as after a laptop's sleep.
 */
export function createClock() {
  const realNow = Date.now;
  let isPast = false;
  let behindMs = 0;
  const steps = new Set<Promise<unknown>>();
  let moving: Promise<unknown> = Promise.resolve();

  /** Time moves only between steps, since a step that saw minutes go by would run out of time. */
  function moveOn(nextBehindMs: () => number): Promise<unknown> {
    const earlier = [moving, ...steps];
    moving = Promise.allSettled(earlier).then(() => {
      behindMs = Math.max(0, Math.min(behindMs, nextBehindMs()));
    });
    return moving;
  }

  return {
    get isPast() {
      return isPast;
    },

    async work(minutes: number) {
      await (isPast
        ? moveOn(() => behindMs - minutes * MINUTE)
        : sleep(minutes * LIVE_MINUTE_MS, null, { ref: false }));
    },

    skipTo: (agoMs: number) => moveOn(() => agoMs),

    /** Runs one of the service's steps, during which time does not jump. */
    runStep(step: () => Promise<unknown>): Promise<unknown> {
      const running = moving.then(step);
      steps.add(running);
      return running.finally(() => steps.delete(running));
    },

    goBack(agoMs: number) {
      [isPast, behindMs] = [true, agoMs];
      Date.now = () => realNow() - behindMs;
    },

    returnToPresent() {
      isPast = false;
      Date.now = realNow;
    },
  };
}
