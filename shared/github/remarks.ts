/** A remark is what somebody with write access has said in their own words. Only that reaches a request, or holds a merge. */

import pMap from 'p-map';
import type { Repository } from './client.ts';

const COMMAND_START = /^\s*\/jules-agent(?!\S)/i;
/** With a personal token we write under its owner's name, so only the text tells our comments and reviews from theirs. */
const OUR_TEXT = /^<!-- (jules-agent\b|ja-[0-9a-f]{15} -->)|^\d+ findings? in [0-9a-f]{7}\.$/;

interface Said {
  author: string;
  body: string;
}

/** What can be told with no request to GitHub. A deleted account has no login. */
export const mayBeRemark = ({ author, body }: Said) =>
  author !== '' && !author.endsWith('[bot]') && !COMMAND_START.test(body) && !OUR_TEXT.test(body);

/** Leaves out commands, our own text, and all that bots and outsiders say. */
export async function remarksAmong<T extends Said>(github: Repository, all: T[]): Promise<T[]> {
  const candidates = all.filter(mayBeRemark);
  const authors = [...new Set(candidates.map(({ author }) => author))];
  const mayWrite = await pMap(authors, (author) => github.hasWriteAccess(author), { concurrency: 8 });
  return candidates.filter(({ author }) => mayWrite[authors.indexOf(author)]);
}
