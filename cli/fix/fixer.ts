import pMap from 'p-map';
import type { Place } from '../../runner/agent.ts';
import { ServiceError } from '../../shared/base/errors.ts';
import { oneLine } from '../../shared/base/text.ts';
import { findAgentSpec, whyOnlyReviews } from '../../shared/settings/agents.ts';
import { backendOptions } from '../advisors.ts';
import { editWith, requireFixer } from '../backends/index.ts';
import { BACKENDS } from '../backends/names.ts';
import { chooseLanes, usesTool } from '../commands/lane-choice.ts';
import { UsageError } from '../failures.ts';
import { findBase } from '../local/base.ts';
import type { Checkout } from '../local/checkout.ts';
import { type Asked, describeFailure, openLocalAgent } from '../local/local-agent.ts';

export interface Fixer {
  name: string;
  /** Edits the files in the place's clone, in a conversation of its own, and returns its last words. */
  edit(place: Place, prompt: string): Promise<string>;
}

/** Those that `--fix` lists, in order. It throws if one of them cannot fix here. */
export async function chooseFixers(asked: Asked, checkout: Checkout): Promise<Fixer[]> {
  const names = [...new Set(asked.flags.fix?.split(',').map((name) => name.trim().toLowerCase()))];
  return pMap(names, (name) => chooseFixer(asked, checkout, name, name === names[0]), { concurrency: 1 });
}

/** `name` is an agent under `[agents]`, or else a backend. */
async function chooseFixer(asked: Asked, checkout: Checkout, name: string, isFirst: boolean): Promise<Fixer> {
  const { settings } = asked.config;
  const backendName = BACKENDS.find((known) => known === name);
  const backend = backendName && backendOptions(asked, 'review', backendName);
  // `tool_bin` is the reviewer's program, if that is another tool, and otherwise the first fixer's.
  const choice = chooseLanes(asked);
  if (backend && (usesTool(choice) ? choice.review_tool !== name : !isFirst)) backend.bin = undefined;

  // As a backend, a tool that only reviews can still edit with no shell. Its table is then for its reviews alone.
  const refusal = whyOnlyReviews(settings, name);
  if (refusal && !backend) throw new UsageError(refusal);
  const agent = !refusal && Object.hasOwn(settings.agents, name) && !backend?.bin && findAgentSpec(settings, name);
  if (agent) {
    const runJob = await openLocalAgent(asked, checkout, agent);
    // A missing base is not reported here, because the review reports it.
    const base = await findBase(checkout, await checkout.resolve('HEAD'), asked.flags.base).catch(() => undefined);
    return {
      name,
      async edit(place, brief) {
        const result = await runJob(place, { kind: 'code', brief, base: base?.tip });
        if (result.outcome !== 'done') throw new ServiceError('unavailable', describeFailure(result));
        return result.words;
      },
    };
  }
  if (!backend) {
    const known = new Set([...BACKENDS, ...Object.keys(settings.agents)]);
    throw new UsageError(`--fix cannot start "${oneLine(name)}". Choose from ${[...known].join(', ')}.`);
  }
  requireFixer(backend);
  return { name, edit: ({ clone }, prompt) => editWith(backend, clone, prompt) };
}
