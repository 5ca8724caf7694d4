import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Place } from '../../runner/agent.ts';
import { inScratchFolder } from '../../runner/program/scratch.ts';
import { RULE_FILES } from '../../shared/review/change/repo-rules.ts';
import type { Checkout, GitCall } from './checkout.ts';

/** A link is checked out as a plain file, so that nothing can follow it out of the copy. */
const IN_COPY = ['core.symlinks=false', 'core.sparseCheckout=false'];

/**
 * Lends `use` a job's folders, with a copy of `revision` that holds no repository, no ignored file and none of our
 * settings files. `call` points the checkout's git at that copy.
 */
export const inCopy = <T>(checkout: Checkout, revision: string, use: (place: Place, call: GitCall) => Promise<T>) =>
  inScratchFolder(async (root) => {
    const folder = (name: string) => {
      mkdirSync(join(root, name));
      return join(root, name);
    };
    const place = { clone: folder('copy'), home: folder('home'), tmp: folder('tmp'), scratch: folder('scratch') };
    const call = { workTree: place.clone, index: join(place.scratch, 'index'), settings: IN_COPY };
    await checkout.git(['read-tree', revision], call);
    await checkout.git(['update-index', '--force-remove', '--', ...RULE_FILES], call);
    await checkout.git(['checkout-index', '--all', '--index'], call);
    return use(place, call);
  });
