/** Gives the repository a green base, on which CI ends as `conclusion` after each merge. Pull requests stay green. */
export function afterEachMerge(repo, conclusion) {
  repo.setCheck(repo.head(), 'ci', 'success');
  repo.ci = (_sha, branch) => ({ conclusion: branch === repo.defaultBranch ? conclusion : 'success' });
}

export const brokeBase = ({ wait }) => wait?.kind === 'broke_base';
