import { isOpen } from '../../../shared/agents/jobs.ts';
import { hasEnded } from '../../../shared/task/record/status.ts';
import { assignmentOf } from './reviewer.ts';

/**
 * A runner's sessions and messages are only items in the table. This shows them to the checks as they are written,
 * as the simulated Jules shows its own.
 */
export function watchSessions(sim, { git, watch, sessions, leases, github, backlog, proof }, table) {
  const counts = { runnerSessions: 0, takenOver: 0, clonesRemoved: 0 };
  const byId = (id) => sessions.find((session) => session.id === id);
  const rowsOf = (id, prefix) => table.query({ pk: `session#${id}`, from: prefix, to: `${prefix}~` });
  const jobsOf = (id) => rowsOf(id, 'job#').map(({ data }) => JSON.parse(data));
  const textOf = (id, ref) =>
    JSON.parse(rowsOf(id, `text#${ref}#`).reduce((all, { data }) => all + JSON.parse(data), ''));

  function createCheck({ id, lane, branch, commit, pull }) {
    const reviewed = github.pulls[pull - 1];
    const session = { id, lane, isCheck: true, commit, reviewed, request: { prompt: '' }, archivedAfter: 0 };
    sim.require(!branch, '5: a check session has a branch');
    proof.checkCreated(session);
    sessions.push(session);
  }

  function create({ id, agent, nextAgents, lane, branch, commit, pull, prompt: ref }) {
    const prompt = textOf(id, ref);
    const session = { id, agent, nextAgents, lane, branch, request: { prompt }, messages: [], archivedAfter: 0 };
    session.isErased = () => isErased(id);
    session.number = ++counts.runnerSessions;
    if (lane) Object.assign(session, assignmentOf(github.pulls[pull - 1], prompt), { checkout: commit });
    else session.task = backlog.taskOf(prompt);
    session.pull = github.pulls.find(({ headBranch }) => headBranch === branch);
    sim.require(!lane || !branch, '5: a review session has a branch');
    sim.require(session.pull || !git.branches.has(branch), `2: ${branch} is given to a second session`);
    // One that takes a pull request over does nothing until it gets a message.
    if (session.pull) Object.assign(session, { archived: true, takesOver: true });
    else watch.created(session, sessions);
    if (session.pull) counts.takenOver++;
    sessions.push(session);
  }

  function addJob(session, { number, message, kind, approves }) {
    const text = message && textOf(session.id, message);
    // The service's own word on a refused change has no marker, and may rightly be the same twice.
    const isMessage = /\[ja-\w+\]$/.test(text);
    if (isMessage || approves) session.lastAskedFor = number;
    // A job that nobody asked for must not revive a session that was archived a moment ago.
    if (session.archivedAfter >= (session.lastAskedFor ?? 1)) session.strayJob = number;
    else session.archived = false;
    if (isMessage) watch.messaged(session, text);
    sim.require(!approves || !session.approved, `2: ${approves} was approved twice`);
    session.approved ||= approves;
    sim.require(
      (kind === 'review') === Boolean(session.lane) && !session.isCheck,
      `5: ${session.id} got a job to ${kind}`,
    );
  }

  const isErased = (id) => rowsOf(id, 'session').length === 0;

  /** What a task's agent made and nobody will push, or what is left in the queue for nothing. */
  function findUnrest(tasks) {
    const ownerOf = (id) => tasks.find(({ session, status }) => session?.id === id && !hasEnded(status));
    const remains = sessions.find(({ id }) => isErased(id) && rowsOf(id, '').length > 0);
    if (remains) return `the table still holds part of the deleted ${remains.id}`;
    for (const { session: id } of table.values('jobs')) {
      const [stored] = table.values(`session#${id}`, 'session');
      const open = stored && jobsOf(id).find((job) => isOpen(stored, job));
      if (!open?.end || ownerOf(id)?.status !== 'awaiting_release') return `the queue still holds ${id}`;
    }
    for (const { pull, task } of sessions.filter(({ id }) => tasks.some(({ session }) => session?.id === id))) {
      if (pull?.author === 'operator' && watch.taskFor(task).pull?.number !== pull.number)
        return `${task} does not know of its pull request`;
    }
    for (const { id, lane, lastRun, archivedAfter } of sessions) {
      const task = !lane && lastRun && ownerOf(id);
      if (!task || lastRun.order.kind !== 'code' || lastRun.order.number <= archivedAfter) continue;
      // Its work stays with the runner if the job that was to carry it on has died twice.
      if (jobsOf(id).some(({ number, end }) => number > lastRun.order.number && end?.failure)) continue;
      const isLeft = lastRun.change && !lastRun.pushed;
      if (isLeft && task.status !== 'awaiting_release' && !task.failures.includes(`refused:${lastRun.order.id}`))
        return `the change of job ${lastRun.order.id} is not pushed, and its task is ${task.status}`;
      if (task.status === 'awaiting_release' && (!isLeft || task.held.tree !== lastRun.change.tree))
        return `${task.title} waits for the release of a change that is not its agent's last`;
    }
  }

  return {
    counts,
    findUnrest,
    tidied(id) {
      const { task, wasArchived } = byId(id);
      const isOver = wasArchived || [undefined, 'merged'].includes(watch.taskFor(task)?.status);
      sim.require(isOver, `3: the clone of ${id} was removed while its work goes on`);
      counts.clonesRemoved++;
    },
    stored({ pk, sk, data }, before) {
      if (!pk.startsWith('session#') || sk.startsWith('text#')) return;
      const [value, session] = [JSON.parse(data), byId(pk.slice('session#'.length))];
      if (sk === 'session' && !session) (value.check ? createCheck : create)(value);
      // A first job is written before its session.
      if (!session) return;
      if (sk === 'session' && value.archivedAfter !== undefined)
        Object.assign(session, { archivedAfter: value.archivedAfter, archived: true, wasArchived: true });
      else if (sk !== 'session' && before) leases.stored(session, value, JSON.parse(before.data));
      // A message that races a delete can leave a job behind. Nobody may run it, and it must go too.
      else if (sk !== 'session' && !isErased(session.id)) addJob(session, value);
    },
  };
}
