/**
 * Whether a push to a pull request starts a workflow, going by its `on`.
 * https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-syntax#filter-pattern-cheat-sheet
 */

import { parse } from 'yaml';
import { z } from 'zod';

const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*' };
/** A set of letters or digits means what it does in a regular expression, and so does a `?` or a `+` after a character. */
const TOKEN = /(\[[\w-]+\]|(?<=[\w\]])[?+])|\*\*\/|\*\*|\*|\\?(\W)/g;

function compile(pattern: string) {
  const translate = (token: string, same?: string, literal?: string) => same ?? WILDCARDS[token] ?? `\\${literal}`;
  const source = pattern.replace(/^!/, '').replace(TOKEN, translate);
  return { isNegated: pattern.startsWith('!'), regExp: new RegExp(`^${source}$`, 's') };
}
type Pattern = ReturnType<typeof compile>;

const List = z.union([z.array(z.coerce.string()), z.coerce.string().transform((one) => [one])]);
const Patterns = List.transform((all) => all.map(compile)).nullish();
const Filters = z.object({
  types: List.nullish(),
  branches: Patterns,
  'branches-ignore': Patterns,
  tags: Patterns,
  'tags-ignore': Patterns,
  paths: Patterns,
  'paths-ignore': Patterns,
});
type Filters = z.infer<typeof Filters>;

const unfiltered = (events: string[]) => Object.fromEntries(events.map((event): [string, Filters] => [event, {}]));
const Triggers = z.union([
  z.string().transform((event) => unfiltered([event])),
  z.array(z.string()).transform(unfiltered),
  z.record(z.string(), Filters.catch({})),
]);

/** By event. */
export type Triggers = z.infer<typeof Triggers>;

/** Undefined for a file that we cannot read, which GitHub may run all the same. */
export function readTriggers(text: string): Triggers | undefined {
  try {
    return z.object({ on: Triggers }).parse(parse(text, { logLevel: 'error' })).on;
  } catch {
    return undefined;
  }
}

/** The last pattern that matches decides. */
const matches = (patterns: Pattern[], name: string) =>
  patterns.findLast(({ regExp }) => regExp.test(name))?.isNegated === false;

const letsThrough = (name: string, only?: Pattern[] | null, ignored?: Pattern[] | null) =>
  (!only || matches(only, name)) && !matches(ignored ?? [], name);

export interface Push {
  base: string;
  branch: string;
  /** What the pull request changes. Undefined if GitHub does not list it all. */
  paths?: string[];
  /** What was pushed since the commit that is compared with, where that is known. */
  pushedPaths?: string[];
}

export type Starts = 'no' | 'maybe' | 'yes';

function byPaths(filters: Filters, paths: string[] | undefined): Starts {
  if (!filters.paths && !filters['paths-ignore']) return 'yes';
  if (!paths) return 'maybe';
  return paths.some((path) => letsThrough(path, filters.paths, filters['paths-ignore'])) ? 'yes' : 'no';
}

function onPullRequest(filters: Filters, { base, paths }: Push, needed: string[]): Starts {
  const types = needed.filter((type) => filters.types?.includes(type) ?? true);
  if (types.length === 0 || !letsThrough(base, filters.branches, filters['branches-ignore'])) return 'no';
  const starts = byPaths(filters, paths);
  return starts === 'yes' && types.length < needed.length ? 'maybe' : starts;
}

/** Here a path filter sees only the latest push, which may be a small part of the change. */
function onPush(filters: Filters, { branch, paths, pushedPaths }: Push): Starts {
  const { branches, 'branches-ignore': ignored } = filters;
  const isForTags = !branches && !ignored && (filters.tags ?? filters['tags-ignore']);
  if (isForTags || !letsThrough(branch, branches, ignored)) return 'no';
  return byPaths(filters, paths) === 'no' ? 'no' : byPaths(filters, pushedPaths);
}

/** `types` are the events of a pull request that the push may be. */
export function startsOn(triggers: Triggers | undefined, push: Push, types = ['opened', 'synchronize']): Starts {
  if (!triggers) return 'maybe';
  const answers = [
    triggers.push && onPush(triggers.push, push),
    ...[triggers.pull_request, triggers.pull_request_target].map((on) => on && onPullRequest(on, push, types)),
  ];
  return answers.includes('yes') ? 'yes' : answers.includes('maybe') ? 'maybe' : 'no';
}
