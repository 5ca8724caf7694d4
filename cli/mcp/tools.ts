/** No tool passes, releases, dismisses, merges, reverts or deletes, and none takes an agent, lanes or any other policy: those are a person's. */
import { randomUUID } from 'node:crypto';
import type { McpServer, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { QuotaView } from '../../shared/api/quota-view.ts';
import { UserError } from '../../shared/base/errors.ts';
import { digest } from '../../shared/base/ids.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { printableJson } from '../../shared/base/text.ts';
import { SECOND } from '../../shared/base/time.ts';
import { policyIn } from '../../shared/settings/policy.ts';
import { chooseLanes } from '../commands/lane-choice.ts';
import { startStandalone } from '../commands/review.ts';
import { cancelTask } from '../commands/steer.ts';
import { refOf } from '../describe/work.ts';
import { checkedOutBranch } from '../git.ts';
import { listRuns, readTask } from '../reads.ts';
import { Findings, findingsOf, runsOf, Status, UNTRUSTED } from './views.ts';
import { findWorkTree, statusOf, type Work } from './work.ts';

const name = z.string().trim().min(1).max(255);
const task = name.describe("A task's id, or its pull request's number");
const id = name.describe("The id of a task, run or review, or a pull request's number");
const idempotency_key = name.optional();
const folder = z
  .string()
  .min(1)
  .max(4096)
  .optional()
  .describe(
    'The absolute path of the folder that you work in. Always give it in a worktree. Default: where this server started',
  );
/** Clients give up on a call after 60 s. */
const timeout_seconds = z.number().min(0).max(45).default(45).describe('Answer after this long, done or not');

const READS = { readOnlyHint: true };
const ADDS = { readOnlyHint: false, destructiveHint: false };

/** Models send `null` or `""` for an argument that they do not use, and mix up `42` and `"42"`. */
const readLoosely = (shape: z.ZodRawShape) => (given: Record<string, unknown>) => {
  const used = Object.entries(given).filter(([, value]) => `${value ?? ''}`.trim() !== '');
  return Object.fromEntries(used.map(([key, value]) => [key, asTypeOf(shape[key], value)]));
};

function asTypeOf(schema: z.core.$ZodType | undefined, value: unknown): unknown {
  if (!schema || z.safeParse(schema, value).success) return value;
  if (typeof value === 'string' && /^#?[\d.]+$/.test(value)) return Number(value.replace('#', ''));
  return typeof value === 'number' && z.safeParse(schema, `${value}`).success ? `${value}` : value;
}

type Input<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

export function registerTools(server: McpServer, work: Work): void {
  function define<Shape extends z.ZodRawShape, Output extends z.ZodObject>(
    tool: string,
    { input, output, ...about }: { description: string; input: Shape; output: Output; annotations: ToolAnnotations },
    act: (input: Input<Shape>, signal: AbortSignal) => Promise<z.input<Output>>,
  ): void {
    const inputSchema: z.ZodType<Input<Shape>> = z.preprocess(readLoosely(input), z.strictObject(input));
    const outputSchema: z.ZodObject = output;
    server.registerTool(tool, { ...about, inputSchema, outputSchema }, async (given, { mcpReq }) => {
      const structuredContent = outputSchema.parse(await act(given, mcpReq.signal));
      return { structuredContent, content: [{ type: 'text', text: printableJson(JSON.stringify(structuredContent)) }] };
    });
  }

  define(
    'start_task',
    {
      description:
        'Hand one coding task to the configured agent, which starts from the checked-out branch as it is on GitHub. Its pull request is reviewed and fixed until it passes. It spends money or quota. Repeating the call returns the same task.',
      input: {
        request: z.string().trim().min(1).max(LIMITS.requestChars).describe('All that the agent needs to know'),
        folder,
        idempotency_key: idempotency_key.describe(
          'The same key gives the same task. Default: the request itself. Give a new one to have a request done again',
        ),
      },
      output: Status,
      annotations: { ...ADDS, idempotentHint: true },
    },
    async ({ request, folder, idempotency_key: key }) => {
      const ctx = work.context();
      const base = checkedOutBranch(ctx.repo, folder && (await findWorkTree(folder)));
      const idempotency_key = `mcp-${digest(key ?? [request, base])}`;
      const input = { idempotency_key, request, base, policy: policyIn(ctx.values) };
      const run = await ctx.call('POST /v1/repos/{owner}/{name}/runs', {}, input);
      const [first] = run.tasks;
      return statusOf(first ? await work.read(refOf(first)) : { run });
    },
  );

  define(
    'start_review',
    {
      description:
        'Start a review of pushed code: name one task, pull request, branch or commit. It may spend money or quota, and comments on a pull request. Asking again about the same commit returns the same review.',
      input: {
        task: task.optional(),
        pull_request: z.int().positive().optional(),
        branch: name.optional(),
        commit: name.optional().describe('Its SHA'),
      },
      output: Status,
      annotations: ADDS,
    },
    async (named) => {
      if (Object.keys(named).length !== 1)
        throw new UserError('bad_request', 'Give exactly one of task, pull_request, branch and commit.');
      const ctx = work.context();
      const { task, pull_request: pr, ...rest } = named;
      const target = { pr, ...rest };
      const review = await (task
        ? ctx.call('POST /v1/repos/{owner}/{name}/tasks/{task}/review', { task }, chooseLanes(ctx))
        : startStandalone({ ...ctx, flags: { ...ctx.flags, ...target }, values: { ...ctx.values, ...target } }));
      work.serveToolLane(ctx, review);
      return statusOf({ review });
    },
  );

  define(
    'review_local',
    {
      description:
        'Review the work tree before it is pushed: unpushed commits, and staged, unstaged and untracked files. It changes no file. Check that review.folder is yours. If review.status is still running, give review.id to wait, then to get_findings.',
      input: {
        folder,
        base: name.optional().describe("What to compare with. Default: origin's default branch"),
        timeout_seconds,
      },
      output: Findings,
      annotations: ADDS,
    },
    async ({ folder, base, timeout_seconds }, signal) => {
      const started = work.startLocalReview(await findWorkTree(folder), { base }, signal);
      await work.wait(started, timeout_seconds * SECOND, signal);
      return findingsOf(await work.readReview(started));
    },
  );

  define(
    'get_status',
    {
      description: 'Read where a task, run or review stands. With no id, list the open runs of this repository.',
      input: { id: id.optional() },
      output: Status,
      annotations: READS,
    },
    async ({ id }) => (id ? statusOf(await work.read(id)) : runsOf(await listRuns(work.context(), false))),
  );

  define(
    'get_findings',
    {
      description: `Read the verdict and findings of a review, or of a task's latest review. ${UNTRUSTED}`,
      input: { id, offset: z.int().min(0).default(0) },
      output: Findings,
      annotations: READS,
    },
    async ({ id, offset }) => findingsOf(await work.readReview(id), offset),
  );

  define(
    'wait',
    {
      description: 'Wait until a task, run or review ends or needs a person. While done is false, call it again.',
      input: { id, timeout_seconds },
      output: Status,
      annotations: READS,
    },
    async ({ id, timeout_seconds }, signal) => statusOf(await work.wait(id, timeout_seconds * SECOND, signal)),
  );

  define(
    'send_message',
    {
      description: "Send a message to a task's agent, such as the answer to its question.",
      input: {
        task,
        message: z.string().trim().min(1).max(LIMITS.messageChars),
        idempotency_key: idempotency_key.describe('A message that is repeated with the same key is sent once'),
      },
      output: Status,
      annotations: ADDS,
    },
    async ({ task, message, idempotency_key: key = randomUUID() }) => {
      const ctx = work.context();
      const input = { idempotency_key: `mcp-${digest(key, message)}`, message };
      await ctx.call('POST /v1/repos/{owner}/{name}/tasks/{task}/send', { task }, input);
      return statusOf({ task: await readTask(ctx, task) });
    },
  );

  define(
    'cancel_task',
    {
      description: 'Stop a task, and those that depend on it. This cannot be undone.',
      input: { task },
      output: Status,
      annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
    },
    async ({ task }) => statusOf({ task: await cancelTask(work.context(), task) }),
  );

  define(
    'get_quota',
    {
      description:
        "Read what is spent and left of the daily budget, and each agent's limit and reset. If uses_jules, also its daily sessions: a task takes one, and each review lane one.",
      input: {},
      output: QuotaView.omit({ session_times: true }),
      annotations: READS,
    },
    () => work.readQuota(),
  );
}
