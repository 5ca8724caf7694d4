import { ignoreFailures, UserError } from '../base/errors.ts';
import { shortSha } from '../base/text.ts';
import type { Review } from '../review/records.ts';
import { requestReview } from '../review/request.ts';
import type { UnpushedChange } from '../review/unpushed.ts';
import type { Services } from '../services/services.ts';
import type { AgentLane } from '../settings/lane-kinds.ts';
import { ReviewPolicy } from '../settings/policy.ts';
import { requireReviewFits } from '../settings/session-limits.ts';

interface UnpushedRequest {
  by: string;
  key: string;
  snapshot: string;
  base?: string;
  merge_base: string;
  lanes: AgentLane[];
  full?: boolean;
  change: UnpushedChange;
}

/** Has Jules's lanes read a diff on top of a pushed base. It publishes nothing, and can pass nothing. */
export async function reviewUnpushed(services: Services, repo: string, asked: UnpushedRequest): Promise<Review> {
  const { by, key, snapshot, base, merge_base, lanes, full, change } = asked;
  const policy = ReviewPolicy.parse({ review_lanes: lanes });
  requireReviewFits({ ...services.settings, required_lanes: [] }, policy);
  const github = services.github(repo);
  const mergeBase = await github.resolveCommit(merge_base);
  if (!mergeBase) {
    const problem = `Jules needs a pushed base, and ${repo} has no commit ${shortSha(merge_base)} on GitHub.`;
    throw new UserError('not_found', `${problem} Push it, or name a pushed branch in --base.`);
  }
  await services.jules.requireReady(repo, 'review').catch(ignoreFailures('unavailable', 'rate_limit'));
  const baseBranch = base && (await github.branchHead(base)) ? base : (await github.describe()).defaultBranch;
  const target = { repo, head: snapshot, baseBranch, mergeBase };
  return requestReview(services, { target, policy, goal: '', owner: by, renewKey: key, full, unpushed: change });
}
