import { summariseLesser } from '../../review/findings/lesser.ts';
import { findReview, readThread, resultOf } from '../../review/records.ts';
import type { Services } from '../../services/services.ts';
import type { Task } from './task.ts';

/** From the pull request's last verdict, which a task that a person passed or merged may no longer name. */
export async function readLesserFindings(services: Services, { repo, pull }: Task): Promise<Task['lesserFindings']> {
  const thread = pull && (await readThread(services, repo, pull.number));
  const review = await findReview(services, repo, thread?.value.judged);
  const result = review && (await resultOf(services, review));
  return result && summariseLesser(result);
}
