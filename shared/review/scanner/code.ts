import { LIMITS } from '../../base/limits.ts';
import { bySeverity } from '../findings/order.ts';
import { isBlocking } from '../findings/result.ts';
import { type Syntax, withSyntax } from './engine.ts';
import { TooTangled } from './flow/ancestry.ts';
import type { Step } from './flow/step.ts';
import { Tracer } from './flow/tracer.ts';
import { findLanguage } from './languages.ts';
import { compact, linesOf, nameOf, Outline } from './outline.ts';
import { type Flow, type Hit, type Lines, loadLanguage } from './rules.ts';
import { assessSink, isCalledOn, pickArguments, type RuleSink, wayOf } from './sinks.ts';
import { isTestFile } from './test-files.ts';

const QUOTE_CHARS = 300;

/** Runs the rules of a file's language. `covered` is false if there are none, or if part of it could not be read. */
export async function scanCode(
  path: string,
  text: string,
  isTest = isTestFile(path, text),
): Promise<{ hits: Hit[]; covered: boolean }> {
  const language = findLanguage(path, text);
  if (!language || Buffer.byteLength(text) > LIMITS.parsedFileBytes) return { hits: [], covered: false };
  const { rules, flow } = loadLanguage(language.rules);

  // A sink matches only text that the file holds, so a file with none of it need not be parsed.
  const code = compact(text);
  const mayRenameSink = flow.modules?.test(code);
  const sinks = Object.entries(rules)
    .flatMap(([rule, sinks]) => sinks.map((sink) => ({ ...sink, rule })))
    .filter((sink) => [sink.file, sink.with, sink.on, ...wayOf(sink)].every((pattern) => pattern?.test(code) ?? true))
    .filter((sink) => !sink.unlessFile?.test(code))
    .filter((sink) => (mayRenameSink && !sink.shape) || (sink.name?.mentioned.test(code) ?? true));
  if (sinks.length === 0) return { hits: [], covered: true };

  return withSyntax(language.grammar, text, (syntax) => {
    if (syntax.isTooDeep) return { hits: [], covered: false };
    const hits: Hit[] = [];
    let covered = !syntax.hasErrors;
    try {
      for (const hit of findHits(syntax, flow, sinks)) hits.push(isTest ? lowerToWarning(hit) : hit);
    } catch (error) {
      if (!(error instanceof TooTangled)) throw error;
      covered = false;
    }
    return { hits: keepWorstPerLine(hits), covered };
  });
}

const lowerToWarning = (hit: Hit): Hit =>
  isBlocking(hit) ? { ...hit, severity: 'medium', evidence: `${hit.evidence} It is in a test.`.trim() } : hit;

function* findHits(syntax: Syntax, flow: Flow, sinks: RuleSink[]): Generator<Hit> {
  const outline = new Outline(syntax, flow);
  const tracer = new Tracer(syntax, outline, flow);
  for (const shape of new Set(sinks.map((sink) => sink.shape))) {
    const places = shape ? syntax.find(shape).map((match) => ({ ...match, name: nameOf(match.name) })) : outline.calls;
    for (const place of places) {
      const { node, name } = place;
      const spellings = outline.spellingsOf(name);
      for (const sink of sinks) {
        if (sink.shape !== shape || !spellings.some((spelling) => sink.name?.whole.test(spelling) ?? true)) continue;
        if (sink.on && !('args' in place && isCalledOn(place, sink.on, tracer))) continue;
        const danger = assessSink(sink, node, 'args' in place ? pickArguments(place, sink) : [place.value], tracer);
        if (!danger) continue;

        const { severity, evidence, origins } = danger;
        const renaming = sink.name?.whole.test(name) === false ? outline.findImport(name) : undefined;
        const passed = [...origins.flatMap(stretchesFrom), ...(renaming ? [linesOf(renaming.node)] : [])];
        const flow = passed.length > 0 ? joinOverlapping([linesOf(node), ...passed]) : undefined;
        yield { rule: sink.rule, ...linesOf(node), quote: node.text.slice(0, QUOTE_CHARS), severity, evidence, flow };
      }
    }
  }
}

/** The lines from an origin to the sink. The lines between a helper and its caller are left out. */
function stretchesFrom(origin: Step): Lines[] {
  const stretches: Lines[] = [];
  for (let step: Step | undefined = origin; step; step = step.later) {
    const [here, use] = [linesOf(step.node), linesOf(step.use)];
    stretches.push({ line: Math.min(here.line, use.line), endLine: Math.max(here.endLine, use.endLine) });
  }
  return joinOverlapping(stretches);
}

function joinOverlapping(stretches: Lines[]): Lines[] {
  const joined: Lines[] = [];
  for (const { line, endLine } of stretches.toSorted((a, b) => a.line - b.line)) {
    const last = joined.at(-1);
    if (last && line <= last.endLine) last.endLine = Math.max(last.endLine, endLine);
    else joined.push({ line, endLine });
  }
  return joined;
}

/** Several sinks of one rule can match one line. */
function keepWorstPerLine(hits: Hit[]): Hit[] {
  const mildestFirst = hits.toSorted((a, b) => bySeverity(b, a));
  return [...new Map(mildestFirst.map((hit) => [`${hit.rule} ${hit.line}`, hit])).values()];
}
