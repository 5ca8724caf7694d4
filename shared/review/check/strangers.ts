import type { Repository } from '../../github/github.ts';
import type { Target } from '../records.ts';

export const IS_A_FORKS = "the code is a fork's";
export const notRunSince = (cause: string) => `The check was not run, since ${cause}.`;

/** Whose code this is, if it must not be run. Only writers can push to a branch, but anybody can open a pull request from one. */
export async function findStranger(github: Repository, { branch, pull }: Target): Promise<string | undefined> {
  if (!branch) return pull ? IS_A_FORKS : "the commit is no branch's head, and so may be a fork's";
  if (!pull) return;
  const { author } = await github.pull(pull);
  // An App can open a pull request only where it is installed.
  if (!author.endsWith('[bot]') && !(await github.hasWriteAccess(author)))
    return "the pull request's author may not write to the repository";
}
