import { setImmediate as turn } from 'node:timers/promises';

export const START = Date.UTC(2026, 0, 5);

/** Seeds that differ by a multiple of this have the same set-up, and take different courses. */
export const VARIANT = 1_000_000;

export class BrokenPromise extends Error {}

/**
 * Virtual time, and the only source of chance. Every call that leaves a handler waits here for its turn,
 * so a seed fixes the order of everything.
 */
export class Scheduler {
  now = START;
  calls = 0;
  failure;
  #state;
  #variant;
  #ready = [];
  #timers = [];
  #untimed = new Set();

  constructor(seed, trace) {
    this.setUp = seed % VARIANT;
    this.#variant = Math.floor(seed / VARIANT);
    this.#state = Math.imul(this.setUp + 1, 0x9e3779b1);
    this.trace = (...words) => trace?.(`${((this.now - START) / 1000).toFixed(2)}s ${words.join(' ')}`);
  }

  /** Mulberry32. */
  random() {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  chance = (probability) => this.random() < probability;
  between = (least, most) => least + Math.floor(this.random() * (most - least + 1));
  pick = (items) => items[this.between(0, items.length - 1)];

  /** `weights` maps each choice to how likely it is. */
  choose(weights) {
    let left = this.random() * Object.values(weights).reduce((sum, weight) => sum + weight);
    for (const [choice, weight] of Object.entries(weights)) {
      left -= weight;
      if (left < 0) return choice;
    }
  }

  turn = () => (this.#untimed.size > 0 ? undefined : new Promise((resolve) => this.#ready.push(resolve)));

  /** Stops the clock for work that does real I/O, which would otherwise seem to take hours. The work must not sleep. */
  runUntimed(work) {
    const running = Promise.resolve()
      .then(work)
      .finally(() => this.#untimed.delete(running));
    this.#untimed.add(running);
    return running;
  }

  sleep = (ms) => new Promise((resolve) => this.#timers.push({ at: this.now + ms, resolve }));

  spawn(work) {
    work().catch((error) => {
      this.failure ??= error;
    });
  }

  require(holds, broken) {
    if (!holds) this.failure ??= new BrokenPromise(broken);
  }

  async runUntil(finished) {
    this.#state ^= Math.imul(this.#variant, 0x85ebca6b);
    await turn();
    while (!this.failure && !finished()) {
      if (this.#ready.length === 0) this.now = Math.max(this.now, Math.min(...this.#timers.map(({ at }) => at)));
      else this.now += this.between(1, 20);
      const due = this.#timers.filter(({ at }) => at <= this.now);
      if (due.length > 0) {
        this.#timers = this.#timers.filter(({ at }) => at > this.now);
        this.#ready.push(...due.map(({ resolve }) => resolve));
      }
      this.calls++;
      this.#ready.splice(this.between(0, this.#ready.length - 1), 1)[0]();
      await turn();
      while (this.#untimed.size > 0) await Promise.allSettled(this.#untimed).then(turn);
    }
    if (this.failure) throw this.failure;
  }
}
