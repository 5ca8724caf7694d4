import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../shared/base/errors.ts';
import { digest } from '../../shared/base/ids.ts';
import { parseJson } from '../../shared/base/json.ts';
import { writeWhole } from '../../shared/base/write-whole.ts';
import { listChangedBlobs } from '../../shared/review/change/fingerprint.ts';
import {
  Claim,
  Coverage,
  Dismissal,
  Finding,
  LaneResult,
  ReviewResult,
  STRAY_SECRET,
} from '../../shared/review/findings/result.ts';
import { carryOver } from '../../shared/review/findings/rounds/rounds.ts';
import { idsShown } from '../../shared/review/lanes/earlier.ts';
import { gatherAndJudge } from '../../shared/review/stages/evidence.ts';
import { followDismissed } from '../../shared/review/stages/follow-dismissed.ts';
import { hasFailure } from '../../shared/review/stages/judge-corners.ts';
import { reopenUndone, WatchedBlocker } from '../../shared/review/undone-fixes.ts';
import { GitSource } from '../sources/git.ts';
import type { Checkout } from './checkout.ts';

/** All that one local review is judged on, so that a dismissal can have it judged again. */
const Round = z.object({
  head: z.string(),
  mergeBase: z.string(),
  change: z.string().optional(),
  coverage: Coverage,
  earlier: z.array(Finding),
  watched: z.array(WatchedBlocker).optional(),
  lanes: z.array(LaneResult),
  facts: z.array(Claim).optional(),
  notices: z.array(z.string()).optional(),
  problems: z.array(z.string()).optional(),
});
export type Round = z.infer<typeof Round>;

const Remembered = z.object({ round: Round, result: ReviewResult, dismissals: z.record(z.string(), Dismissal) });
type Remembered = z.infer<typeof Remembered>;

/** The local reviews of the branch that is checked out. They are kept in git's own folder, where no change can reach them. */
export class Rounds {
  private constructor(
    private readonly file: string,
    readonly source: GitSource,
  ) {}

  static async open(checkout: Checkout): Promise<Rounds> {
    const [branch, source] = await Promise.all([checkout.branch(), GitSource.open(checkout.root)]);
    const [folder, name] = branch ? [checkout.commonDir, digest(branch)] : [checkout.gitDir, 'detached'];
    return new Rounds(join(folder, 'jules-agent', `${name}.json`), source);
  }

  /** The findings that the last round hands on to this one, and the blockers that are watched. */
  async handOn(
    now: Pick<Round, 'head' | 'mergeBase' | 'change'>,
    diff: string,
  ): Promise<Pick<Round, 'earlier' | 'watched'>> {
    const last = this.#read();
    if (!last) return { earlier: [] };
    const { round, result, dismissals } = last;
    // A stray secret can be removed without any change to the files, so each round looks for them afresh.
    const carried = carryOver(result, round.change).filter(({ rule, dismissed }) => rule !== STRAY_SECRET || dismissed);
    const earlier = await followDismissed(this.source, round.head, now.head, carried);
    const watched = round.watched?.filter(({ finding }) => !dismissals[finding.id]) ?? [];
    if (watched.length + earlier.length === 0) return { earlier };
    const [before, blobs] = await Promise.all([round, now].map((one) => listChangedBlobs(this.source, one)));
    return reopenUndone({ watched, blobs: before }, { earlier, diff, change: now.change, blobs });
  }

  /** The last round, if it had a blocker or a red check and the work has changed since. */
  findFailed(head: string): Round | undefined {
    const last = this.#read();
    return last && last.round.head !== head && hasFailure(last.result) ? last.round : undefined;
  }

  /** Verifies and judges, and remembers nothing. */
  judge(round: Round, dismissals = this.#read()?.dismissals, lastJudged?: Finding[]): Promise<ReviewResult> {
    const shown = idsShown(round.earlier);
    return gatherAndJudge(this.source, round, { ...round, commit: round.head, shown, dismissals, lastJudged });
  }

  async add(round: Round): Promise<ReviewResult> {
    const dismissals = this.#read()?.dismissals ?? {};
    return this.#write({ round, dismissals, result: await this.judge(round, dismissals) });
  }

  /** Judges the last round again. Undefined if it has no such finding. */
  async dismiss(id: string, dismissal: Dismissal): Promise<ReviewResult | undefined> {
    const last = this.#read();
    if (!last || ![...last.result.findings, ...last.result.earlier].some((one) => one.id === id)) return;
    const dismissals = { [id]: dismissal, ...last.dismissals };
    return this.#write({ ...last, dismissals, result: await this.judge(last.round, dismissals, last.result.findings) });
  }

  #read(): Remembered | undefined {
    if (!existsSync(this.file)) return;
    const { data } = Remembered.safeParse(parseJson(readFileSync(this.file, 'utf8')));
    if (data) return data;
    throw new UserError(
      'conflict',
      `${this.file} is damaged. Delete it to forget this branch's rounds and dismissals.`,
    );
  }

  #write(remembered: Remembered): ReviewResult {
    mkdirSync(dirname(this.file), { recursive: true });
    writeWhole(this.file, JSON.stringify(remembered));
    return remembered.result;
  }
}
