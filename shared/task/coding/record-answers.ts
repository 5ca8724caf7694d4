import { addAnswers } from '../../review/findings/answers.ts';
import { readThread } from '../../review/records.ts';
import { maskSecrets } from '../../review/scanner/secrets.ts';
import type { Services } from '../../services/services.ts';
import { JULES } from '../../settings/agents.ts';
import type { KnownSession, Task } from '../record/task.ts';

/** Keeps what the agent has said in a fix round with the pull request, where the next review and the summary find it. */
export async function recordAnswers(services: Services, task: Task, { replies }: KnownSession): Promise<void> {
  if (!task.fixing || !task.pull || !replies || replies === task.session?.replies) return;
  const thread = await readThread(services, task.repo, task.pull.number);
  const agent = task.policy.agent === JULES ? undefined : task.policy.agent;
  await thread.update((value) => ({ ...value, answers: addAnswers(value.answers, maskSecrets(replies), agent) }));
}
