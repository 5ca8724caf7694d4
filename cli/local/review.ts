import { basename } from 'node:path';
import { UserError } from '../../shared/base/errors.ts';
import { pathsToScan } from '../../shared/review/change/describe.ts';
import type { LaneResult, ReviewResult } from '../../shared/review/findings/result.ts';
import { isSecurityRefusal } from '../../shared/review/findings/result.ts';
import { withoutSecretDigests } from '../../shared/review/findings/secrets/secret-text.ts';
import { readChange } from '../../shared/review/stages/read-change.ts';
import { scanPaths } from '../../shared/review/stages/scan.ts';
import { AGENT_LANES } from '../../shared/settings/lane-kinds.ts';
import { lanesOf } from '../../shared/settings/policy.ts';
import { backendOptions } from '../advisors.ts';
import { chooseLanes } from '../commands/lane-choice.ts';
import type { Config } from '../config/load.ts';
import type { Flags } from '../flags.ts';
import type { Ui } from '../ui.ts';
import { findBase } from './base.ts';
import { Checkout } from './checkout.ts';
import { holdBack } from './hold-back.ts';
import { Rounds } from './rounds.ts';
import { takeSnapshot } from './snapshot.ts';
import { runLocalToolLane } from './tool-lane.ts';

/** `commit` is the snapshot: a git tree, unless a commit was named. */
export type LocalResult = ReviewResult & { commit: string; base: string; merge_base: string };

/**
 * Reviews the work tree, or the unpushed `flags.commit`, against its merge base. It changes no file, index or ref, and
 * prints nothing: progress goes to `ui.note`.
 */
export async function reviewLocal(config: Config, flags: Flags, ui: Ui): Promise<LocalResult> {
  const values = { ...config.values, ...flags };
  const choice = chooseLanes({ flags, values });
  const lanes = lanesOf(choice);
  const checkout = await Checkout.open(process.cwd());
  const { head, base, unseen } = await pinWork(checkout, flags);
  const { mergeBase } = base;
  const rounds = await Rounds.open(checkout);

  // The settings' `review_ignore` is left out, because it may come from the work tree under review.
  const asked = { head, mergeBase, baseBranch: base.name, rulesAt: base.tip, lanes, ignore: [] };
  const { diff, instructions, change, coverage } = await readChange(rounds.source, asked);
  coverage.unseen.push(...unseen);
  const round = { head, mergeBase, change, coverage, earlier: rounds.listEarlier() };
  const shown = { diff, instructions, earlier: round.earlier };

  const reports: LaneResult[] = [];
  const repo = values.repo ?? basename(checkout.root);
  const agentLanes = AGENT_LANES.filter((lane) => lanes.includes(lane));
  const reviewer =
    agentLanes.length > 0 &&
    (await (await import('./reviewer.ts')).chooseReviewer({ config, flags, values, ui }, checkout));
  // The backend runs first, so that one that fails has cost no session.
  if (lanes.includes('tool')) {
    const backend = backendOptions({ values, ui }, 'review', choice.review_tool);
    ui.note(`Reviewing with ${backend.name}…`);
    reports.push(await runLocalToolLane(checkout, backend, { ...shown, repo, commit: head, mergeBase }));
  }
  const { semgrep_config: semgrepConfig } = config.settings;
  const scan =
    (reviewer || lanes.includes('scanner')) &&
    (await scanPaths(rounds.source, head, pathsToScan(coverage), { semgrepConfig }));
  let needsScan = lanes.includes('scanner');
  if (reviewer && scan) {
    const held = holdBack(reviewer.label, agentLanes, await rounds.judge({ ...round, lanes: [scan] }), coverage);
    reports.push(...(held ?? (await reviewer.runLanes(agentLanes, { repo, head, base, change: shown }))));
    // The scanner shows the secret, or stands in for a security lane that refused.
    needsScan ||= Boolean(held) || reports.some(isSecurityRefusal);
  }
  if (scan && needsScan) reports.push(scan);

  const result = withoutSecretDigests(await rounds.add({ ...round, lanes: reports }));
  return { ...result, commit: head, base: base.name, merge_base: mergeBase };
}

async function pinWork(checkout: Checkout, flags: Flags) {
  const commit = await checkout.resolve(flags.commit ?? 'HEAD');
  if (flags.commit && !commit) throw new UserError('not_found', `This repository has no commit ${flags.commit}.`);
  const base = await findBase(checkout, commit, flags.base);
  if (flags.commit && commit) return { head: commit, base, unseen: [] };

  const { tree, unseen } = await takeSnapshot(checkout);
  if (tree === (await checkout.resolve(base.mergeBase, 'tree'))) {
    const apart = unseen.map(({ file, why }) => ` ${file} is left out: ${why}.`).join('');
    const message = `The work tree has no changes against ${base.name}, so there is nothing to review.${apart}`;
    throw new UserError('bad_request', `${message} To review commits, name an earlier --base.`);
  }
  return { head: tree, base, unseen };
}
