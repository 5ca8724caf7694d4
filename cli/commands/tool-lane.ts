import type { ReviewView } from '../../shared/api/views.ts';
import { backendOptions } from '../advisors.ts';
import { reviewWith } from '../backends/index.ts';
import { BACKENDS } from '../backends/names.ts';
import type { Brief } from '../backends/ocr.ts';
import type { Context } from '../context.ts';

/** A review's `tool` lane, run by a backend on this machine. */

/** Returns the name of the backend that reviewed. */
export async function answerToolLane(ctx: Context, { id: review, tool }: ReviewView): Promise<string> {
  const answer = await runTool(
    ctx,
    tool,
    await ctx.call('GET /v1/repos/{owner}/{name}/reviews/{review}/tool', { review }, {}),
  );
  await handIn(ctx, review, answer);
  return answer.advisor;
}

export async function runTool(ctx: Context, tool: string | null | undefined, brief: Brief) {
  const named = BACKENDS.find((name) => name === tool);
  if (tool && !named) throw new Error(`The review names the unknown backend "${tool}". Review again with --tool.`);
  const options = backendOptions(ctx, 'review', named);
  ctx.ui.note(`Reviewing with ${options.name}…`);
  return { head_sha: brief.head_sha, advisor: options.name, report: await reviewWith(options, brief) };
}

export const handIn = (ctx: Context, review: string, answer: Awaited<ReturnType<typeof runTool>>) =>
  ctx.call('POST /v1/repos/{owner}/{name}/reviews/{review}/tool', { review }, answer);
