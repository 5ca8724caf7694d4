import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { Policy } from '../../settings/policy.ts';
import { matcher } from './globs.ts';

export const RULE_FILES = ['.jules-agent.toml', 'jules-agent.toml'];
const FILES = `(${RULE_FILES.join(' or ')})`;

const Glob = Policy.shape.review_ignore.unwrap().element;

/** TOML keeps a file's CRLF in a string of several lines, and a shell takes the CR for part of a word. */
export const withoutCarriageReturns = (command: string) => command.replaceAll('\r\n', '\n');

const Command = z.string().trim().max(4000).transform(withoutCarriageReturns).optional();
const Rules = z.object({
  check: Command,
  review_ignore: Policy.shape.review_ignore,
  review_instructions: z.string().default(''),
  review_path_instructions: z.record(Glob, z.string()).default({}),
});

const HoldRules = z.object({
  check: Command,
  hold_labels: z.array(z.string().min(1).max(200)).max(100).optional(),
  hold_paths: Policy.shape.review_ignore,
});

const HOLD_LABELS = ['do-not-merge', 'hold', 'wip'];

const EXPECTED: Record<string, string> = {
  check: 'one command of at most 4,000 characters, in quotes',
  hold_labels: 'a list of at most 100 labels',
  hold_paths: 'a list of at most 100 globs, each of 1 to 200 characters',
  review_ignore: 'a list of at most 100 globs, each of 1 to 200 characters',
  review_instructions: 'a string',
  review_path_instructions: 'a table from globs to strings',
};

type RepoRules =
  { ok: true; ignore: string[]; check?: string; instructionsFor(paths: string[]): string } | { ok: false; why: string };

/** As in a checkout, the later file wins. */
const checkIn = (files: { check?: string }[]) => files.findLast(({ check }) => check)?.check;

/** Joins the review rules of the base branch's `RULE_FILES`. They may also hold keys, so no error quotes them. */
export function readRepoRules(texts: string[]): RepoRules {
  const files = readAll(texts, Rules, 'The review rules');
  if (typeof files === 'string') return { ok: false, why: files };
  return {
    ok: true,
    check: checkIn(files),
    ignore: files.flatMap((rules) => rules.review_ignore),
    instructionsFor(paths) {
      const perPath = files
        .flatMap((rules) => Object.entries(rules.review_path_instructions))
        .filter(([glob]) => paths.some(matcher([glob])))
        .map(([glob, text]) => `For ${glob}: ${text.trim()}`);
      return [...files.map((rules) => rules.review_instructions.trim()), ...perPath].filter(Boolean).join('\n\n');
    },
  };
}

/** What holds a merge by the same files, or what is wrong with them. */
export function readHoldRules(texts: string[]): { labels: string[]; paths: string[]; check?: string } | string {
  const files = readAll(texts, HoldRules, 'The rules that hold a merge');
  if (typeof files === 'string') return files;
  const labels = files.flatMap(({ hold_labels }) => (hold_labels ? [hold_labels] : []));
  const paths = files.flatMap((file) => file.hold_paths);
  return { labels: labels.length > 0 ? labels.flat() : HOLD_LABELS, paths, check: checkIn(files) };
}

/** Each file's rules, or what is wrong with one. */
function readAll<T>(texts: string[], schema: z.ZodType<T>, subject: string): T[] | string {
  const wrong = (why: string) => `${subject} ${FILES} ${why}. Correct that on the base branch.`;
  try {
    const files = z
      .array(schema)
      .safeParse(texts.map((text) => parse(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'))));
    if (files.success) return files.data;
    const key = String(files.error.issues[0]?.path[1]);
    return wrong(`need ${key} to be ${EXPECTED[key]}`);
  } catch (error) {
    if (error instanceof TomlError) return wrong(`are not valid TOML at line ${error.line}`);
    throw error;
  }
}
