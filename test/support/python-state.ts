import { readFileSync } from 'node:fs';
import { agreePlan, codingScript, defaultScript } from '../../local/sandbox/scripts.ts';
import { startInJules } from './sandbox.ts';
import { until } from './user.ts';

export const PYTHON_STATE = readFileSync(new URL('../fixtures/python-state.json', import.meta.url), 'utf8');

/** How a session reaches the state that the file records, when it has no pull request. */
const BY_STATE = {
  AWAITING_PLAN_APPROVAL: codingScript,
  AWAITING_USER_FEEDBACK: (session) => session.ask('Which database?').then(() => session.nextMessage()),
  COMPLETED: (session) => session.patch({ 'notes.md': 'Findings.\n' }),
  FAILED: (session) => session.fail('Out of disk.'),
  PAUSED: (session) => session.pause(),
};
const working = (session) => agreePlan(session).then(() => session.nextMessage());

export const tasksOf = (state) => state.runs.flatMap((run) => run.tasks.map((task) => ({ ...task, run: run.id })));

/** Puts the sessions and pull requests that a Python state file names into the sandbox, each as the file last saw it. */
export async function recreate({ sandbox: { jules }, repo }, state) {
  for (const { jules: recorded, pull_request, review, status, title } of tasksOf(state).filter(
    (task) => task.jules?.session_id,
  )) {
    jules.script = pull_request ? (session) => session.nextMessage() : (BY_STATE[recorded.state] ?? working);
    const requirePlanApproval = recorded.state === 'AWAITING_PLAN_APPROVAL';
    const request = { title, prompt: title, requirePlanApproval, automationMode: 'AUTO_CREATE_PR' };
    const session = Object.assign(startInJules(jules, repo, request), { id: recorded.session_id });
    if (!pull_request) continue;

    const number = Number(pull_request.url.split('/').at(-1));
    while (repo.issues.length < number - 1) repo.openIssue({ title: 'Something else' });
    const { head } = session.openPull({ [`${number}.md`]: `${title}\n` });
    session.complete();
    if (status === 'merged') repo.mergeByHand(number);
    if (status === 'pr_closed') repo.close(number);
    // A commit's SHA cannot be chosen, so the file takes the real one.
    const last = review?.attempts?.at(-1);
    if (last) last.head_sha = head.sha;
    if (review?.passed_head_sha) review.passed_head_sha = head.sha;
  }
  await until(() => jules.sessions.every(({ state }) => state !== 'QUEUED'));
  jules.script = defaultScript;
}
