import { z } from 'zod';
import { UserError } from '../../base/errors.ts';
import { iso } from '../../base/time.ts';
import type { Services } from '../../services/services.ts';
import { collection } from '../../store/doc.ts';
import { runs } from '../record/task.ts';

const counters = collection(z.int(), ({ repo, day }: { repo: string; day: string }) => ({
  pk: `counters#${repo}`,
  sk: day,
}));
/** The run that each idempotency key made. `asked` is a digest of the request, to notice a key that is used for another. */
const requestKeys = collection(
  z.object({ runId: z.string(), asked: z.string() }),
  ({ repo, key }: { repo: string; key: string }) => ({
    pk: `requests#${repo}`,
    sk: key,
  }),
);

/** The same key always gives the same run. Numbers count up through a day, and are never used twice. */
export async function runIdFor(services: Services, repo: string, key: string, asked = ''): Promise<string> {
  let known = await requestKeys.read(services, { repo, key });
  const day = iso().slice(0, 10).replaceAll('-', '');
  while (!known) {
    const counter = await counters.readOr(services, { repo, day }, 0);
    await counter.update((last) => last + 1);
    const runId = `run_${day}_${String(counter.value).padStart(3, '0')}`;
    const imported = await runs.read(services, { repo, runId });
    if (!imported) known = await requestKeys.create(services, { repo, key }, { runId, asked });
  }
  if (known.value.asked !== asked)
    throw new UserError('conflict', 'That idempotency key was used for another request. Send a new key.');
  return known.value.runId;
}

export const taskId = (index: number) => `TASK-${String(index + 1).padStart(3, '0')}`;
