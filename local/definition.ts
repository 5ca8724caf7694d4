import type { StateMachineDefinition } from 'aws-local-stepfunctions';

/** The engine's timer overflows, and fires at once, above 24.8 days. */
const NEVER_SECONDS = 24 * 86_400;

export type TaskKind = 'wait' | 'token' | 'invoke' | { functionArn: string };

interface Retrier {
  ErrorEquals: string[];
  IntervalSeconds?: number;
  MaxDelaySeconds?: number;
  MaxAttempts?: number;
}

interface Graph {
  States: Record<string, State>;
}

interface State {
  Type: string;
  Resource?: string;
  Parameters?: object;
  Seconds?: number;
  SecondsPath?: string;
  TimeoutSeconds?: number;
  TimeoutSecondsPath?: string;
  Retry?: Retrier[];
  ItemProcessor?: Graph;
}

const secondsParameter = (fixed: number | undefined, path: string | undefined) =>
  path ? { 'Seconds.$': path } : { Seconds: fixed };

function kindOf({ Type, Resource = '' }: State): TaskKind | undefined {
  if (Type === 'Wait') return 'wait';
  if (Type !== 'Task') return undefined;
  if (Resource.endsWith(':lambda:invoke.waitForTaskToken')) return 'token';
  if (Resource.endsWith(':lambda:invoke')) return 'invoke';
  if (Resource.includes(':function:')) return { functionArn: Resource };
  throw new Error(`The embedded host cannot run ${Resource}.`);
}

/**
 * Hands every wait to the host, as a Task with a `Seconds` parameter. The engine cannot scale a wait that comes
 * from a path, looks for a timeout's path in the wrong place, and tells no handler that its token has died.
 */
export function adaptDefinition(json: string, secondMs: number) {
  const definition: Graph & StateMachineDefinition = JSON.parse(json);
  const tasks = new Map<string, TaskKind>();
  const scaled = (seconds: number) => (seconds * secondMs) / 1000;

  function adapt({ States }: Graph): void {
    for (const [name, state] of Object.entries(States)) {
      if (state.ItemProcessor) adapt(state.ItemProcessor);
      for (const retrier of state.Retry ?? []) {
        retrier.IntervalSeconds = scaled(retrier.IntervalSeconds ?? 1);
        retrier.MaxDelaySeconds &&= scaled(retrier.MaxDelaySeconds);
      }

      const kind = kindOf(state);
      if (!kind) continue;
      tasks.set(name, kind);
      if (kind === 'wait') {
        const Parameters = secondsParameter(state.Seconds, state.SecondsPath);
        Object.assign(state, { Type: 'Task', Parameters, ResultPath: null });
      }
      if (kind === 'token') {
        const timeout = secondsParameter(state.TimeoutSeconds ?? NEVER_SECONDS, state.TimeoutSecondsPath);
        state.Parameters = { ...state.Parameters, ...timeout };
        state.TimeoutSeconds = NEVER_SECONDS;
        // States.TaskFailed does not match a timeout, but the engine only knows its own timeouts.
        const retried = state.Retry?.some(({ ErrorEquals }) => /States\.(Timeout|ALL)/.test(ErrorEquals.join()));
        if (!retried) state.Retry?.unshift({ ErrorEquals: ['States.Timeout'], MaxAttempts: 0 });
      }
      state.TimeoutSeconds ??= NEVER_SECONDS;
    }
  }

  adapt(definition);
  definition.TimeoutSeconds &&= Math.min(definition.TimeoutSeconds, NEVER_SECONDS);
  return { definition, tasks };
}
