import { MINUTE, SECOND } from '../../../shared/base/time.ts';
import { STEP_SECONDS } from '../../../shared/worker/steps.ts';
import { REPO } from './github.ts';
import { START } from './scheduler.ts';
import { drawPolicy } from './users.ts';

const [USER, LABEL] = ['first', 'jules-agent'];
/** Past every pull request's number. */
const FIRST_NUMBER = 101;
/** A step, and a request that is still on its way when the step ends. */
const LANDED_MS = (STEP_SECONDS + 15) * SECOND;

/** In some schedules the first user's work comes from labelled issues, by command and by the trigger at once. */
export function simulatedBacklog(sim, world) {
  const { watch, plans, team, accepted, later, hint } = world;
  const counts = { issueTasks: 0, skippedIssues: 0, withdrawnIssues: 0, requestsWithRemarks: 0 };
  const issues = [];
  const issueOf = (number) => issues[number - FIRST_NUMBER];
  const byTitle = (title) => issues.find((issue) => issue.title === title);
  const policy = sim.chance(0.2) ? drawPolicy(sim, world, USER) : undefined;
  const isTriggered = policy && sim.chance(0.5);
  const isWanted = ({ open, labels }) => open && labels.includes(LABEL);

  function file(kind) {
    const number = FIRST_NUMBER + issues.length;
    const title = kind === 'twin' ? issues[0].title.replace('Task', 'TASK') : `Task ${number} of ${USER}`;
    const issue = { number, kind, title, open: true, labels: [LABEL], comments: [], activity: 0, reads: [] };
    issues.push(issue);
    watch.policies.set(title, { ...policy, base: 'main' });
    plans.drawPlan([title]);
    for (let left = sim.between(0, 3); left > 0; left--) team.say(issue);
    issue.firstRemarks = issue.comments.filter(({ isRemark }) => isRemark);
    if (kind !== 'plain') return;
    if (sim.chance(0.3)) later(sim.between(0, 5 * MINUTE), () => team.say(issue));
    const soon = sim.between(0, sim.pick([2 * SECOND, MINUTE]));
    if (sim.chance(0.35)) later(soon, () => withdraw(issue, sim.pick(['close', 'unlabel'])));
  }

  function withdraw(issue, how) {
    sim.trace('somebody does', how, `#${issue.number}`);
    Object.assign(issue, { isWithdrawn: true }, how === 'close' ? { open: false } : { labels: [] });
  }

  async function runLabel(ask) {
    const { status, body } = await ask(USER, 'POST overrides /issues', {}, { label: LABEL, policy });
    sim.require(!(status >= 400 && status < 500), `3: a good request was refused with ${status}`);
    if (status !== 200) return sim.sleep(sim.between(100, 5000)).then(() => runLabel(ask));
    for (const { number, outcome, reason } of body.issues) {
      const issue = issueOf(number);
      const hasTask = outcome === 'started' || outcome === 'known';
      if (hasTask && !issue.isDeleted) accepted.add(issue.title);
      if (outcome === 'skipped') counts.skippedIssues++;
      sim.require(hasTask || issue.kind !== 'plain' || !isWanted(issue), `backlog: #${number} was left out: ${reason}`);
    }
  }

  /** An issue can be withdrawn after the step's read, or after a crash that leaves it unknown whether the session was made. */
  const mayNotKnow = ({ reads }) =>
    reads.some(({ at, caller }) => sim.now - at < LANDED_MS || (caller.metFault && reads.at(-1).at - at < LANDED_MS));

  const api = (caller) => ({
    issue(number) {
      const issue = issueOf(number);
      const { title, open, labels, kind } = issue;
      if (isWanted(issue) || (open && watch.taskFor(title)?.retries > 0)) issue.reads.push({ at: sim.now, caller });
      const time = new Date(START).toISOString();
      return {
        ...{ title, open, labels, body: 'Please.', author: 'ada', createdAt: time, updatedAt: time },
        assignees: kind === 'assigned' ? ['grace'] : [],
        openSubIssues: kind === 'parent' ? 2 : 0,
        isPullRequest: false,
      };
    },
    labelledIssues: () =>
      issues.filter(isWanted).map(({ number, title, labels }) => ({ number, title, labels, updatedAt: START })),
    commentsSince: () => [],
    pullsUpdatedSince: () => [],
    issueEvents: (number) => [{ id: number, event: 'labeled', by: 'ada', at: START, label: LABEL }],
    openPulls: () => [],
    openLinkedPulls: (number) => (issueOf(number).kind === 'taken' ? ['example/fork#1'] : []),
    openBlockers: () => [],
    closeIssue: (number) => void Object.assign(issueOf(number), { open: false }),
  });

  return {
    counts,
    api,
    issueOf,
    byTitle,
    exists: policy !== undefined,
    triggers: isTriggered ? { repositories: [REPO], policy } : undefined,
    /** The task that a coding session's prompt is for. */
    taskOf(prompt) {
      const [heading] = prompt.split('\n');
      return issueOf(/^Resolve issue #(\d+)/.exec(heading)?.[1])?.title ?? heading;
    },

    start(ask) {
      const kinds = ['plain', 'twin', 'parent', 'assigned', 'taken', 'plain'];
      for (const kind of kinds.filter((_, at) => at === 0 || sim.chance(0.6))) file(kind);
      for (const { number } of isTriggered ? issues : []) hint({ kind: 'label', number, sender: 'ada' }, 2);
      const times = [0, sim.pick([0, sim.between(0, 20 * SECOND)]), sim.between(0, 25 * MINUTE)];
      for (const ms of times) later(ms, () => runLabel(ask));
    },

    /** Whoever deletes an issue's task closes the issue first, or the next `run` would rightly start it again. */
    deleting(title) {
      const issue = byTitle(title);
      if (issue) withdraw(Object.assign(issue, { isDeleted: true }), 'close');
    },

    created({ task, lane, request }) {
      const issue = !lane && byTitle(task);
      if (!issue) return;
      const made = `backlog: #${issue.number} got a session`;
      const isSkipped = issue.kind === 'twin' ? !issues[0].isWithdrawn : issue.kind !== 'plain';
      sim.require(!isSkipped, `${made}, and is to be skipped as ${issue.kind}`);
      // Only the first session is the label's doing.
      const isAskedFor = isWanted(issue) || (issue.open && watch.taskFor(task)?.retries > 0);
      sim.require(isAskedFor || mayNotKnow(issue), `${made} after it was withdrawn`);
      const unsaid = issue.firstRemarks.find(({ body }) => !request.prompt.includes(body));
      sim.require(!unsaid, `${made} that was not told what ${unsaid?.author} had said`);
      counts.issueTasks++;
      if (issue.firstRemarks.length > 0) counts.requestsWithRemarks++;
    },

    check(tasks) {
      counts.withdrawnIssues = tasks.filter(({ withdrawn }) => withdrawn).length;
      for (const { number, isWithdrawn } of issues) {
        const own = tasks.filter(({ issue }) => issue === number);
        const live = own.filter(({ withdrawn }) => !withdrawn).length;
        sim.require(live <= 1, `backlog: #${number} has ${live} tasks`);
        sim.require(live === own.length || isWithdrawn || !issueOf(number).open, `backlog: #${number} lost its task`);
      }
    },
  };
}
