import { excerpt } from '../../runner/program/output.ts';
import { secretsIn, withoutSecrets } from '../../runner/secrets.ts';
import { ServiceError } from '../../shared/base/errors.ts';
import { redact } from '../../shared/base/keys.ts';
import { firstLine, oneLine, printable } from '../../shared/base/text.ts';
import { openBlockers } from '../../shared/review/findings/open.ts';
import { type Finding, type ReviewResult, STRAY_SECRET } from '../../shared/review/findings/result.ts';
import { maskSecrets } from '../../shared/review/scanner/secrets.ts';
import { Policy } from '../../shared/settings/policy.ts';
import { toolFixMessage } from '../../shared/task/coding/fix-message.ts';
import type { Config } from '../config/load.ts';
import type { Checkout } from '../local/checkout.ts';
import type { Asked } from '../local/local-agent.ts';
import { attemptFix, type Change } from './attempt.ts';
import { chooseFixers, type Fixer } from './fixer.ts';

/** Code that can be reviewed and fixed: the work tree, or a branch on GitHub. */
export interface Fixable<Result extends ReviewResult> {
  /** `revision` is the commit or tree that was reviewed. */
  review(): Promise<{ result: Result; revision: string }>;
  /** Makes the fix part of the code, or throws and leaves the code as it was. Returns the command that undoes the run. */
  deliver(changes: Change[], revision: string): Promise<string>;
}

/** A stray secret lies in the index, the history or a withheld file, and the fixer's copy has none of those. */
const isForFixer = ({ rule }: Finding) => rule !== STRAY_SECRET;

const describeStrays = (strays: Finding[]) =>
  `What still blocks is out of a fixer's reach. ${[...new Set(strays.map(({ fix }) => fix))].join(' ')}`;

/**
 * Reviews and fixes in turn. It ends at any verdict but `FAIL`, when no edit could help, at a fix that is refused, or
 * once `max_attempts` reviews have failed, as a task does.
 */
export async function fixUntilPass<Result extends ReviewResult>(
  asked: Asked,
  checkout: Checkout,
  code: Fixable<Result>,
) {
  const { values, ui } = asked;
  const fixers = await chooseFixers(asked, checkout);
  const most = Policy.shape.max_attempts.parse(values.max_attempts);
  const applied: AppliedFix[] = [];
  let undo: string | null = null;

  try {
    for (let fixes = 0; ; fixes++) {
      const { result, revision } = await code.review();
      const end = (...why: string[]) => ({ ...result, reasons: [...result.reasons, ...why], fixes, applied, undo });
      if (result.verdict !== 'FAIL') return end();
      const blockers = openBlockers(result);
      if (!blockers.some(isForFixer)) return end(describeStrays(blockers));
      if (fixes + 1 === most)
        return end(`That is failure ${most}, and max_attempts is ${most}. Raise it to allow more fixes.`);

      ui.note(result.reasons[0] ?? '');
      const { fixer, attempt } = await withFirstAble(asked, fixers, (fixer) => {
        ui.note(`Fixing with ${fixer.name}, fix ${fixes + 1} of at most ${most - 1}…`);
        return attemptFix(checkout, fixer, revision, toolFixMessage(blockers.filter(isForFixer)));
      });
      const words = cleanWords(attempt.words, asked.config.keys);
      if (words) ui.note(showWords(fixer.name, words));
      if ('refused' in attempt) return end(attempt.refused);
      undo = await code.deliver(attempt.changes, revision);
      const fix = { words, files: attempt.changes.map(describeChange), left_out: attempt.litter };
      applied.push(fix);
      ui.note(`${showFiles(fix)}\nTo undo ${fixes === 0 ? 'it' : `all ${fixes + 1} fixes`}: ${undo}`);
    }
  } catch (error) {
    if (undo && error instanceof Error) error.message += `\nWhat was fixed before stays. To undo that: ${undo}`;
    throw error;
  }
}

/** A backend does not tell a limit from another failure. Either way its copy is thrown away, and the next fixer gets a new one. */
async function withFirstAble<T>({ ui, signal }: Asked, fixers: Fixer[], fix: (fixer: Fixer) => Promise<T>) {
  let failure: unknown;
  for (const fixer of fixers) {
    try {
      return { fixer, attempt: await fix(fixer) };
    } catch (error) {
      if (!(error instanceof ServiceError) || signal?.aborted) throw error;
      if (fixer !== fixers.at(-1)) ui.note(`${fixer.name} made no fix. ${oneLine(firstLine(error.message))}`);
      failure = error;
    }
  }
  throw failure;
}

export interface AppliedFix {
  words: string;
  files: ReturnType<typeof describeChange>[];
  /** What the fixer's tests and builds left behind. */
  left_out: string[];
}

const describeChange = ({ path, before, after }: Change) => ({
  path,
  change: before && after ? 'changed' : after ? 'added' : 'deleted',
});

/** A fixer may repeat the secret that it took out, or a key of its own. */
const cleanWords = (words: string, keys: Config['keys']): string =>
  excerpt(maskSecrets(withoutSecrets(redact(printable(words), keys), secretsIn(process.env))));

/** Each line is marked, so that none can pass for ours. */
const showWords = (fixer: string, words: string): string => `${fixer} says:\n${words.replace(/^/gm, '  | ')}`;

const showFiles = ({ files, left_out }: AppliedFix): string =>
  [
    'The fix:',
    ...files.map(({ path, change }) => `  ${change.padEnd(8)}${oneLine(path)}`),
    ...(left_out.length > 0
      ? [`Left out, as what tests and builds make: ${excerpt(oneLine(left_out.join(', ')))}`]
      : []),
  ].join('\n');
