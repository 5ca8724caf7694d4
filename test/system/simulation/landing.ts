import { ServiceError } from '../../../shared/base/errors.ts';

/** GitHub's side of branch updates, drafts and replaced pull requests, and what the promises say about each. */
export function simulatedLanding(
  sim,
  { git, watch, greenBase, check },
  { pullOf, conflicts, announceHead, restartCi },
) {
  const mustBeFresh = sim.chance(0.4);
  const isBehind = ({ head, baseBranch }) => git.mergeBase(baseBranch, head) !== git.branches.get(baseBranch);
  const updated = new Set();

  const api = {
    updateBranch(number, head) {
      if (check && sim.chance(0.15)) throw new ServiceError('unclear', 'Injected.');
      const pull = pullOf(number);
      if (head !== pull.head || pull.state !== 'open' || conflicts(pull) || !isBehind(pull))
        return { kind: 'outdated', message: 'Not as expected.' };
      sim.require(!updated.has(head) || pull.wasRewound, `2: a second update of #${number} at ${head.slice(0, 7)}`);
      updated.add(head);
      watch.counts.updates++;
      if (greenBase.redJobsOn(pull.baseBranch).some(({ isFor }) => isFor([]))) greenBase.counts.updatesFromRed++;
      // The answer comes before the commit.
      const base = git.branches.get(pull.baseBranch);
      sim.spawn(async () => {
        await sim.sleep(sim.between(0, 20_000));
        if (git.branches.get(pull.headBranch) !== head || pull.state !== 'open') return;
        pull.authors.set(git.commit(pull.headBranch, [head, base], git.mergeTrees(head, base).tree), 'operator');
        announceHead(pull);
      });
      return { kind: 'accepted' };
    },
    markReady(number) {
      const pull = pullOf(number);
      sim.require(!pull.markedReady, `2: #${number} was marked ready twice`);
      sim.require(pull.openedAsDraft, `drafts: #${number} was marked ready, and a person had made it a draft`);
      Object.assign(pull, { draft: false, markedReady: true });
      watch.counts.drafts++;
      restartCi(pull);
    },
    wasConvertedToDraft: (number) => pullOf(number).converted === true,
    pullCommits(number) {
      const { heads, authors } = pullOf(number);
      return heads
        .filter((sha) => git.contains(heads.at(-1), sha))
        .map((sha) => ({ sha, author: authors.get(sha) ?? 'jules[bot]', parents: git.parentsOf(sha) }));
    },
    closePull(number) {
      const pull = pullOf(number);
      sim.require(pull.comments.some(isClosingComment), `restarts: #${number} was closed with no link`);
      if (pull.state === 'open') pull.state = 'closed';
    },
  };
  return { api, isHeldBack: (pull) => mustBeFresh && isBehind(pull) };
}

export const isClosingComment = ({ body }) => /goes on in #\d+/.test(body);
