import { commentOnce } from '../../publish/answer.ts';
import type { Services } from '../../services/services.ts';
import { findHalt } from '../../worker/halts.ts';
import { authorLabel } from '../record/author.ts';
import type { Task } from '../record/task.ts';

/** Closes the pull request that a restart gave up, with a link to the new one. False during a halt, and while the comment may still arrive. */
export async function closeReplacedPull(services: Services, task: Task): Promise<boolean> {
  const { repo, restart, pull } = task;
  if (!restart || !pull) return true;
  if (await findHalt(services, repo)) return false;
  const github = services.github(repo);
  const old = await github.pull(restart.pull);
  const text = `This had a conflict that ${authorLabel(task)} did not resolve, so the task was started again. It goes on in #${pull.number}.`;
  if (!(await commentOnce(services, repo, old.number, 'replaced', text))) return false;
  // Whoever has pushed to it since then decides what becomes of it.
  if (old.state === 'open' && old.head === restart.head) await github.closePull(old.number);
  return true;
}
