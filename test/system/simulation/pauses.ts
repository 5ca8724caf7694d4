import { MINUTE } from '../../../shared/base/time.ts';

/** A call that was on its way when the pause was stored has landed by then. */
const IN_FLIGHT_MS = 3 * MINUTE;
const DEEDS = [
  'createSession',
  'sendMessage',
  'approvePlan',
  'merge',
  'enqueue',
  'updateBranch',
  'markReady',
  'rerunFailedJobs',
  'createBranch',
  'advanceBranch',
  'openPull',
];

/** Somebody pauses the repository for a while. Unless a person names a task meanwhile, nothing may be done outside. */
export function simulatedPauses(sim) {
  const counts = { pauses: 0 };
  let pause;

  async function pauseAndResume(call) {
    const insist = async (verb) => {
      while ((await call('operator', `POST repos /${verb}`, {})) !== 200) await sim.sleep(1000);
    };
    await sim.sleep(sim.between(0, 5 * MINUTE));
    pause = { askedAt: sim.now, storedAt: Infinity, leftAlone: sim.chance(0.7) };
    await insist('pause');
    counts.pauses++;
    pause.storedAt = sim.now;
    await sim.sleep(sim.between(5 * MINUTE, 14 * MINUTE));
    pause = undefined;
    await insist('resume');
  }

  const require = (name) =>
    sim.require(!pause || pause.named || sim.now < pause.storedAt + IN_FLIGHT_MS, `pause: ${name} was made`);
  const watchDeed =
    (name, deed) =>
    (...args) => {
      require(`a call to ${name}`);
      return deed(...args);
    };

  return {
    counts,
    require,
    /** A job from before the pause waits, whoever names its task. */
    holdsJob: (madeAt, claimedAt) => madeAt < pause?.askedAt && claimedAt > pause.storedAt,
    start: (call) => sim.chance(0.3) && sim.spawn(() => pauseAndResume(call)),
    watch: (api) => ({
      ...api,
      ...Object.fromEntries(DEEDS.filter((name) => api[name]).map((name) => [name, watchDeed(name, api[name])])),
    }),
    /** Wraps a user's call. Most pauses get only the commands that name no task. */
    async allow(namesTask, act) {
      if (!namesTask) return act();
      if (pause?.leftAlone) return;
      if (pause) pause.named = true;
      const status = await act();
      if (pause) pause.named = true;
      return status;
    },
  };
}
