import type { Node } from 'web-tree-sitter';
import { bySeverity } from '../findings/order.ts';
import type { Severity } from '../findings/result.ts';
import type { Step } from './flow/step.ts';
import type { Tracer } from './flow/tracer.ts';
import { type Call, compact, linesOf } from './outline.ts';
import type { Sink } from './rules.ts';

/** Says how dangerous one sink is, by where its values come from. */

const READ_CHARS = 2000;
/** A shell's name, and the option that makes it run its next argument. */
const SHELL = [/["'/]((ba|z)?sh|cmd|powershell|pwsh)(\.exe)?["']/i, /["'](-l?c|\/c|-Command)["']/i];

export type RuleSink = Sink & { rule: string };
/** `origins` are where the values that make it this severe come from. */
type Danger = { severity: Severity; evidence: string; origins: Step[] };

/** The patterns that must each be met on the way of a sink's values. */
export const wayOf = ({ through, viaShell }: Sink): RegExp[] => [
  ...(through ? [through] : []),
  ...(viaShell ? SHELL : []),
];

export function pickArguments({ args, receiver }: Call, { argument }: Sink): Node[] {
  if (argument === 'any') return args;
  const picked = { first: args[0], second: args[1], third: args[2], last: args.at(-1), receiver }[argument];
  return picked ? [picked] : [];
}

const textOf = (node: Node) => compact(node.text.slice(0, READ_CHARS));
const passesThrough = (steps: Step[], pattern: RegExp) =>
  steps.some(({ node, guessed }) => !guessed && pattern.test(textOf(node)));

export const isCalledOn = ({ receiver }: Call, pattern: RegExp, tracer: Tracer) =>
  receiver !== undefined && passesThrough(tracer.trace(receiver), pattern);

export function assessSink(sink: RuleSink, node: Node, values: Node[], tracer: Tracer): Danger | undefined {
  const code = textOf(node);
  if (sink.with?.test(code) === false || sink.unless?.test(code)) return undefined;

  const { request, parameter, built, always } = sink.severity;
  const steps = request ? values.flatMap((value) => tracer.trace(value, sink.rule === 'cross-site-scripting')) : [];
  if (!wayOf(sink).every((pattern) => passesThrough(steps, pattern))) return undefined;
  const whole = steps.filter(({ built, keys }) => !built && keys.length === 0);
  if (sink.unlessValue && passesThrough(whole, sink.unlessValue)) return undefined;
  const origins = steps.filter((step) => step.origin && !(sink.leading && step.prefixed));

  const dangersOf = (severity: Severity | undefined, what: string, wanted: (step: Step) => unknown): Danger[] =>
    origins.filter(wanted).flatMap((origin) => {
      if (!severity) return [];
      const evidence = `${what} on line ${linesOf(origin.node).line} reaches it.`;
      if (!origin.checked) return { severity, evidence, origins: [origin] };
      const caution = 'A condition tests it first: make sure that it is enough.';
      return { severity: 'medium', evidence: `${evidence} ${caution}`, origins: [origin] };
    });
  const isBuiltHere = (step: Step) => step.built && !step.inCaller && !step.guessed;
  // Only a command or a query has a severity for `built`, and only there is a guess worth a blocker.
  const guessed = built ? 'high' : 'medium';

  const dangers = [
    ...dangersOf(request, 'Request input', (step) => step.origin === 'request' && !step.guessed),
    ...dangersOf(guessed, 'A call with request input', (step) => step.origin === 'request' && step.guessed),
    ...dangersOf(parameter, 'A function parameter', (step) => step.origin === 'parameter' && isBuiltHere(step)),
    ...dangersOf(built, 'A value of unknown origin', isBuiltHere),
    ...(always ? [{ severity: always, evidence: '', origins: [] }] : []),
  ].sort(bySeverity);
  const [worst] = dangers;
  // Several values can reach one sink, and its flow holds each that is as dangerous as the worst.
  const asSevere = dangers.filter(({ severity }) => severity === worst?.severity);
  return worst && { ...worst, origins: asSevere.flatMap(({ origins }) => origins) };
}
