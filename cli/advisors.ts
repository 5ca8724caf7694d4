import type { Advisor } from '../shared/advisor/advisor.ts';
import { JULES } from '../shared/settings/agents.ts';
import { authorOf } from '../shared/settings/policy.ts';
import { type BackendOptions, backend, isInstalled } from './backends/index.ts';
import { type BackendName, DEFAULT_BACKEND } from './backends/names.ts';
import type { Context } from './context.ts';

type Phase = 'plan' | 'approve' | 'feedback' | 'review';

/** A backend runs in the user's checkout, unconfined. So whoever has chosen a runner's agent gets none unasked. */
export const hasDefaultBackend = (values: { agent?: string }): boolean =>
  authorOf(values) === JULES && isInstalled(DEFAULT_BACKEND);

/** A backend that was named counts as present, so that its absence is an error and not a silent fall-back. */
export const hasBackend = ({ values }: Context, phase: Phase): boolean =>
  Boolean(values[`${phase}_tool`] ?? values.tool ?? values.tool_bin) || hasDefaultBackend(values);

export const backendOptions = (
  { values, ui }: Pick<Context, 'values' | 'ui'>,
  phase: Phase,
  name?: BackendName,
): BackendOptions => ({
  name: name ?? values[`${phase}_tool`] ?? values.tool ?? DEFAULT_BACKEND,
  bin: values.tool_bin,
  cwd: process.cwd(),
  timeoutSeconds: values.tool_timeout_seconds,
  onDebug: values.debug ? ui.note : undefined,
});

export const advisorFor = (ctx: Context, phase: Phase): Advisor | undefined =>
  hasBackend(ctx, phase) ? backend(backendOptions(ctx, phase)) : undefined;
