/** What an issue asks for: its text, and what writers have said under it. */

import { LIMITS } from '../../base/limits.ts';
import { asManyAsFit, quoted } from '../../base/quoting.ts';
import type { Comment, Issue, Repository } from '../../github/github.ts';
import { remarksAmong } from '../../github/remarks.ts';
import { prompt } from '../../prompts/prompt.ts';

const ALL_COMMENTS_CHARS = LIMITS.messageChars / 2;
/** So that one pasted log does not push out every comment before it. */
const COMMENT_CHARS = ALL_COMMENTS_CHARS / 4;

export interface IssueRequest {
  details: string;
  lastIssueComment: number;
}

export async function readRequest(github: Repository, number: number, issue: Issue): Promise<IssueRequest> {
  const comments = await github.comments(number);
  return {
    details: wordRequest(String(number), issue, await remarksAmong(github, comments)),
    lastIssueComment: Math.max(0, ...comments.map(({ id }) => id)),
  };
}

/** The newest words come first, because they may reverse the rest, and a lane gets a long request cut at its end. */
function wordRequest(number: string, { title, body }: Issue, remarks: Comment[]): string {
  const blocks = remarks.map((remark) => quoted(`${remark.author} wrote:\n\n${remark.body}`, COMMENT_CHARS));
  const comments = asManyAsFit(blocks.toReversed(), ALL_COMMENTS_CHARS);
  // Anybody may have written the issue, so even its title reaches the agent only inside the fence.
  const issue = quoted(`${title}\n\n${body}`, LIMITS.messageChars - comments.length);
  const parts = [
    comments && prompt('issue-comments', { number, comments }),
    prompt('issue-request', { number, issue }),
  ];
  return parts.filter(Boolean).join('\n\n');
}
