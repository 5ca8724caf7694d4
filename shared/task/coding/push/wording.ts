/** What the service writes on GitHub for a change, its merge and its revert. */
import type { Change } from '../../../agents/protocol.ts';
import { cut, oneLine } from '../../../base/text.ts';
import type { PullRequest } from '../../../github/github.ts';
import { inert } from '../../../review/format/inert.ts';
import type { MergeMethod } from '../../../settings/policy.ts';
import { authorLabel } from '../../record/author.ts';
import { type Brief, fullId, type Task } from '../../record/task.ts';

/** GitHub takes 256 characters in a title, and 65,536 in a description. */
const TITLE_CHARS = 200;
const PART_CHARS = 10_000;

/** A commit's message, and so a squash's, could otherwise turn CI off, close an issue or mention somebody. */
const disarmed = (text: string) =>
  text.replace(
    /\[(?=\s*(skip|no|ci|actions)\b)|\bskip-(?=checks)|\*\*\*(?=no_ci)|@|#(?=\d)|\bgh-(?=\d)|:(?=\/\/)/gi,
    '$&\u200b',
  );

export const titleOfPull = ({ title }: Pick<Task, 'title'>): string => disarmed(cut(oneLine(title), TITLE_CHARS));

export function commitMessage(task: Task, { parents }: Change, base: string): string {
  if (parents.length > 1) return disarmed(`Merge ${task.pull?.baseBranch ?? base}, and resolve its conflicts`);
  return task.pull ? `Revise: ${titleOfPull(task)}` : titleOfPull(task);
}

export function descriptionOfPull(task: Task, { description }: Brief, lastWords: string[]): string {
  const part = (text: string) => disarmed(inert(cut(text.trim(), PART_CHARS)));
  const said = part(lastWords.join('\n\n'));
  const parts = [
    task.issue ? `Closes #${task.issue}` : part(description ?? ''),
    said && `**${inert(authorLabel(task))} wrote:**\n\n${said}`,
    `Opened by jules-agent for ${inert(fullId(task))}.`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** Left to GitHub, a squash's message would be the description or the commits' own, which anybody may have written. */
export function wordingOfMerge(task: Task, pull: PullRequest, method: MergeMethod) {
  const { number, body } = pull;
  const description = method === 'squash' && disarmed(cut(body.trim(), PART_CHARS));
  return {
    // A dependency bot retitles its pull request when it moves on to a newer version.
    title: `${titleOfPull(task.takenPull ? pull : task)} (#${number})`,
    message: description || `Merged by jules-agent for ${fullId(task)}.`,
  };
}

export const wordingOfRevert = (task: Task, number: number, by: string) => ({
  title: `Revert "${titleOfPull(task)}"`,
  body: `Reverts #${number}, as ${disarmed(inert(by))} asked. It is for a person to merge.`,
});
