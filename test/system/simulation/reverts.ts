import { MINUTE } from '../../../shared/base/time.ts';

/** The pull requests that undo a merge, which only people merge or close. */
export function simulatedReverts(sim, { git, later, hint }, { pulls, newPull, land, show }) {
  const counts = { reverts: 0, mergedReverts: 0 };

  function open(pull) {
    const { number, baseBranch, mergeCommit } = pull;
    const [before] = git.parentsOf(mergeCommit);
    const headBranch = `revert-${number}-${pull.headBranch}`;
    const head = git.commit(headBranch, [baseBranch], git.replay(mergeCommit, git.treeOf(before), baseBranch));
    const revert = newPull({ headBranch, baseBranch, head, author: 'operator', draft: false, reverts: pull });
    const end = sim.choose({ merged: 5, closed: 3, open: 2 });
    later(sim.between(0, 6 * MINUTE), () => {
      sim.trace(`the revert of #${number} is`, end);
      if (end === 'merged') {
        land(revert);
        pull.isReverted = true;
        counts.mergedReverts++;
      } else revert.state = end;
      hint({ kind: 'pull', number: revert.number }, 2);
    });
    return revert;
  }

  const revertOf = (number) => pulls.findLast(({ reverts }) => reverts?.number === number);

  const api = {
    findRevert: ({ number }) => revertOf(number) && show(revertOf(number)),
    revertPull(number) {
      sim.require(!revertOf(number), `2: #${number} got a second revert`);
      counts.reverts++;
      return open(pulls[number - 1]).url;
    },
  };
  return { counts, api, revertOf };
}
