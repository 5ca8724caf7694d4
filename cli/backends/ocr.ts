import { z } from 'zod';
import { reportText, unplacedBlocker } from '../../shared/advisor/report.ts';
import { failedWith } from '../../shared/errors.ts';
import { cut, firstLine, printable } from '../../shared/text.ts';
import { type RunOptions, run } from './run.ts';

/* alibaba/open-code-review: pages/src/content/docs/en/cli-reference.md and cmd/opencodereview/output.go. */

export interface Brief {
  prompt: string;
  task: string;
  head_sha: string;
  merge_base: string;
}

/** The task goes in an argument, which Linux caps at 128 KB. */
const BACKGROUND_CHARS = 8000;

export const ocrArgs = ({ task, head_sha, merge_base }: Brief, cwd: string) => [
  ...['review', '--from', merge_base, '--to', head_sha, '--format', 'json', '--audience', 'agent', '--repo', cwd],
  ...(task ? ['--background', cut(printable(task), BACKGROUND_CHARS)] : []),
];

/** ocr reads the commits from the local repository. */
export async function fetchCommits({ head_sha, merge_base }: Brief, options: RunOptions): Promise<void> {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0' };
  for (const sha of [head_sha, merge_base]) {
    await run(['git', 'cat-file', '-e', '--', `${sha}^{commit}`], { ...options, env }).catch((error) => {
      if (!failedWith(error, 'unavailable')) throw error;
      return run(['git', 'fetch', '--no-tags', '--', 'origin', sha], { ...options, env });
    });
  }
}

const text = z.string().nullish();
const line = z.union([z.number(), z.string()]).nullish();

const Comment = z
  .object({
    path: text,
    file: text,
    start_line: line,
    line,
    end_line: line,
    content: text,
    message: text,
    severity: text,
    category: text,
    existing_code: text,
    suggestion_code: text,
  })
  .transform((comment) => {
    const detail = comment.content || comment.message || 'ocr gave no message';
    return {
      file: comment.path ?? comment.file ?? '',
      // ocr gives line 0 to a comment that it could not place.
      line: comment.start_line || comment.line || null,
      end_line: comment.end_line || null,
      severity: comment.severity || 'high',
      category: comment.category,
      title: firstLine(detail),
      detail,
      quote: comment.existing_code,
      fix: comment.suggestion_code,
    };
  });

const WHOLE = ['success', 'complete', 'completed_with_warnings'];
const PARTLY = ['partial', 'skipped', 'completed_with_errors'];

/** Reads ocr's document, a bare array of comments, or `findings`, into a lane's report. */
export const OcrReport = z
  .preprocess(
    (document) => (Array.isArray(document) ? { comments: document } : document),
    z.object({
      status: z.enum([...WHOLE, ...PARTLY]).optional(),
      message: text,
      comments: z.array(Comment).nullish(),
      findings: z.array(Comment).optional(),
    }),
  )
  // Go prints an empty list as null.
  .refine((doc) => doc.comments || doc.findings || (doc.status && doc.comments === null), 'expected comments')
  .transform(({ status, message, comments, findings }) => {
    const gap = unplacedBlocker(`ocr did not review the whole change (${status})`, message ?? undefined);
    const gaps = status && PARTLY.includes(status) ? [gap] : [];
    return reportText({ findings: [...(comments ?? []), ...(findings ?? []), ...gaps] });
  });
