import { LEASE_SECONDS } from '../../../../../shared/agents/protocol.ts';
import { MINUTE, SECOND } from '../../../../../shared/base/time.ts';

const BEAT_MS = (LEASE_SECONDS * SECOND) / 3;
const POLL_MS = 5 * MINUTE;

/** A runner that never fails, as a client of the real API. Gives the function that wakes it. */
export function startRunner(sim, call, agent) {
  const holding = new Set();
  let wake;

  async function runJob(order) {
    const { id: job, lease } = order;
    const post = (verb, body) => call(`POST /v1/runner/jobs/{job}/${verb}`, { job }, { lease, ...body });
    const { ms, result, onEnd } = agent.begin(order);
    let isStopped = false;
    for (let left = ms; left > 0 && !isStopped; left -= BEAT_MS) {
      await sim.sleep(Math.min(left, BEAT_MS));
      isStopped = (await post('heartbeat', { lines: [] })).stop;
    }
    onEnd?.(isStopped);
    if (!isStopped) await post('result', { result });
    holding.delete(job);
    wake();
  }

  sim.spawn(async () => {
    for (;;) {
      const woken = new Promise((resolve) => {
        wake = resolve;
      });
      const claimant = { runner: 'laptop', process: 'only', holding: [...holding] };
      const { job, retry_seconds = Infinity } = await call('POST /v1/runner/claim', {}, claimant);
      if (job) {
        holding.add(job.id);
        sim.spawn(() => runJob(job));
      } else await Promise.race([woken, sim.sleep(Math.min(retry_seconds * SECOND, POLL_MS))]);
    }
  });
  return () => wake();
}
