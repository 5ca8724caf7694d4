import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { Severity } from '../findings/result.ts';
import { rulesPath } from './assets.ts';

/** A list is a choice between its entries. */
const Choices = z.union([z.string(), z.array(z.string()).transform((list) => list.join('|'))]);
const Text = Choices.transform((source) => new RegExp(source, 'i'));

/** `whole` matches a dotted name or, if the pattern starts with a dot, its end. `mentioned` finds one in a file. */
const Name = Choices.transform((source) => ({
  whole: new RegExp(`(?:^|(?=\\.))(?:${source})$`),
  mentioned: new RegExp(`(?:(?=\\.)|(?<!\\w))(?:${source})(?!\\w)`),
}));

/** A record schema would copy the rule. Sinks that share a YAML anchor must get the same object, to share one search. */
const AstGrepRule = z.custom<object>((rule) => rule instanceof Object);

const Sink = z.strictObject({
  argument: z.enum(['first', 'second', 'third', 'last', 'any', 'receiver']).default('first'),
  shape: AstGrepRule.optional(),
  name: Name.optional(),
  with: Text.optional(),
  unless: Text.optional(),
  through: Text.optional(),
  viaShell: z.boolean().optional(),
  unlessValue: Text.optional(),
  on: Text.optional(),
  file: Text.optional(),
  unlessFile: Text.optional(),
  leading: z.boolean().optional(),
  severity: z.partialRecord(z.enum(['request', 'parameter', 'built', 'always']), Severity),
});
export type Sink = z.infer<typeof Sink>;

const Flow = z.strictObject({
  sources: Name,
  calls: z.array(z.string()),
  imports: AstGrepRule.optional(),
  modules: Text.optional(),
  packages: Choices.transform((source) => new RegExp(`^(?:${source})`)).optional(),
  passes: z.record(z.string(), z.array(z.string())),
  builds: z.array(z.string()),
  collections: z.array(z.string()),
  keeps: Name.optional(),
  carries: Name,
  gathers: Name.optional(),
  formats: Name,
  maps: Name.optional(),
  spreads: Name.optional(),
  cleans: Name,
  cleanArguments: Text.optional(),
  cleanCode: Text.optional(),
  variables: z.array(z.string()),
  destructures: z.array(z.string()),
  functions: z.array(z.string()),
  blocks: z.array(z.string()),
  loops: z.array(z.string()),
  bindings: z.partialRecord(
    z.enum(['request', 'parameter', 'object', 'number', 'assign', 'append', 'store']),
    AstGrepRule,
  ),
  conditions: AstGrepRule,
  checks: Choices,
});
export type Flow = z.infer<typeof Flow>;
export type NameList = 'sources' | 'cleans' | 'keeps' | 'carries' | 'gathers' | 'formats' | 'maps' | 'spreads';

const Language = z.strictObject({ shared: z.unknown(), flow: Flow, rules: z.record(z.string(), z.array(Sink)) });

const Message = z.strictObject({ title: z.string(), detail: z.string(), fix: z.string() });

const Secrets = z.strictObject({
  placeholder: Text,
  secrets: z.array(
    z.strictObject({
      kind: z.string(),
      file: Text.optional(),
      pattern: z.string(),
      ignoreCase: z.boolean().optional(),
      severity: Severity,
      inSamples: Severity.optional(),
    }),
  ),
});

const loaded = new Map<string, unknown>();

/** Reads a file of `rules/` the first time that it is needed. `rules/README.md` describes the format. */
function load<T>(name: string, schema: z.ZodType<T>): T {
  if (!loaded.has(name)) {
    loaded.set(name, schema.parse(parse(readFileSync(rulesPath(`${name}.yml`), 'utf8'), { maxAliasCount: -1 })));
  }
  return loaded.get(name) as T;
}

export const loadLanguage = (name: string) => load(name, Language);
export const loadMessages = () => load('messages', z.record(z.string(), Message));
export const loadSecretRules = () => load('secrets', Secrets);

export type Lines = { line: number; endLine: number };

/** What a built-in rule found. */
export interface Hit extends Lines {
  rule: string;
  severity: Severity;
  quote: string;
  /** What is particular to this place, to follow the rule's own message. */
  evidence: string;
  /** The lines that the value passes through, from its source to here. */
  flow?: Lines[];
  secret?: string;
}
