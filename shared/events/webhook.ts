import { Webhooks } from '@octokit/webhooks';
import { z } from 'zod';
import { sameLabel } from '../github/backlog.ts';
import { STATUS_NAME } from '../github/github.ts';
import { mayBeRemark } from '../github/remarks.ts';
import { sessionLinkedIn } from '../jules/jules.ts';
import { Hint } from '../services/hint.ts';
import type { Services } from '../services/services.ts';
import { parseCommentCommand } from './comment-command.ts';

interface Delivery {
  event?: string;
  signature?: string;
  contentType?: string;
  body: string;
}

const Commit = z.object({ head_sha: z.string(), name: z.string().optional() });
const Payload = z.object({
  action: z.string().optional(),
  repository: z.object({ full_name: z.string() }),
  sender: z.object({ login: z.string() }).optional(),
  pull_request: z.object({ number: z.number(), body: z.string().nullish() }).optional(),
  issue: z.object({ number: z.number() }).optional(),
  label: z.object({ name: z.string() }).optional(),
  comment: z.object({ id: z.number(), body: z.string() }).optional(),
  check_run: Commit.optional(),
  check_suite: Commit.optional(),
  sha: z.string().optional(),
  context: z.string().optional(),
});

function hintFieldsOf(event: string | undefined, payload: z.infer<typeof Payload>, label: string) {
  const { action, pull_request: pull, issue, comment } = payload;
  const addsLabel = action === 'labeled' && sameLabel(payload.label?.name ?? '', label);
  if (addsLabel && (event === 'issues' || event === 'pull_request'))
    return { kind: 'label', number: (issue ?? pull)?.number, sender: payload.sender?.login };
  switch (event) {
    case 'pull_request':
    case 'pull_request_review':
      return {
        kind: 'pull',
        number: pull?.number,
        session: sessionLinkedIn(pull?.body ?? ''),
      };
    case 'check_run':
    case 'check_suite':
    case 'status':
      if ((payload.check_run?.name ?? payload.context) === STATUS_NAME) return;
      return { kind: 'commit', sha: (payload.check_run ?? payload.check_suite)?.head_sha ?? payload.sha };
    case 'issue_comment':
      if (action !== 'edited' && mayBeRemark({ author: payload.sender?.login ?? '', body: comment?.body ?? '' }))
        return { kind: 'remark', number: issue?.number };
      return action === 'created' && parseCommentCommand(comment?.body ?? '')
        ? { kind: 'comment', number: issue?.number, sender: payload.sender?.login, comment: comment?.id }
        : undefined;
  }
}

/** Verifies a delivery, queues the ids in it, and says what became of it. That text shows in GitHub's delivery log. */
export async function receiveWebhook(services: Services, { event, signature, contentType, body }: Delivery) {
  const secret = await services.webhookSecret();
  if (!secret || !signature || !body || !(await new Webhooks({ secret }).verify(body, signature))) {
    return {
      status: 401,
      message: 'The signature does not match. Run `jules-agent setup` to give GitHub the current secret.',
    };
  }
  let json: unknown;
  try {
    json = JSON.parse(
      contentType?.includes('x-www-form-urlencoded') ? (new URLSearchParams(body).get('payload') ?? '') : body,
    );
  } catch {
    return { status: 400, message: 'The body is not JSON.' };
  }

  const payload = Payload.safeParse(json).data;
  const fields = payload && hintFieldsOf(event, payload, services.settings.triggers.label);
  const hint =
    fields &&
    Hint.safeParse({ ...fields, repo: payload.repository.full_name.toLowerCase(), receivedAt: Date.now() }).data;
  if (!hint) return { status: 200, message: 'Ignored: nothing here acts on this event.' };
  await services.enqueue(hint);
  return { status: 202, message: 'Queued.' };
}
