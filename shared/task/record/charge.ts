import type { ChargeTask } from '../../agents/usage/runs.ts';
import { tasks } from './stored.ts';

/** A task that has been deleted meanwhile is left so. */
export const chargeTask: ChargeTask = async (store, { repo, id }, charge) => {
  const doc = await tasks.read(store, { repo, id });
  await doc?.decide(async () => {
    const { charges } = doc.value;
    if (!charges.some(({ run }) => run === charge.run)) await doc.save({ ...doc.value, charges: [...charges, charge] });
  });
};
