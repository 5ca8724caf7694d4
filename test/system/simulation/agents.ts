import { isScarce } from './vendors.ts';

const ON_A_RUNNER = ['claude', 'codex'];
const LISTS = [ON_A_RUNNER, ON_A_RUNNER.toReversed(), ON_A_RUNNER, ...ON_A_RUNNER];

/** Which agents a schedule's work names, and that no other is ever called. */
export function simulatedAgents(sim) {
  const cast = sim.choose({ runner: 5.5, jules: 2.5, mixed: 2 });
  const hasLists = isScarce(sim.setUp, cast);
  const onARunner = hasLists ? LISTS : ON_A_RUNNER;
  const choices = { runner: onARunner, jules: ['jules'], mixed: [onARunner[0], 'jules'] }[cast];
  /** Each user has one run, and a move takes the run's planned tasks along. */
  const named = new Set();
  const counts = { otherReviewers: 0 };
  const userOf = (title) => title.split(' of ')[1];

  function name(user, chosen) {
    for (const agent of Object.values(chosen)) named.add(`${user} ${agent}`);
    return chosen;
  }
  const draw = () => ({ agent: sim.pick(choices), ...(sim.chance(0.4) && { review_agent: sim.pick(choices) }) });

  return {
    counts,
    cast,
    hasLists,
    /** Work that names none gets this one. With no setting, a deployment has Jules. */
    setting: cast === 'jules' ? undefined : onARunner[0],
    mayMove: cast !== 'jules',
    choose(user) {
      if (cast === 'mixed' || (cast === 'runner' && sim.chance(0.3))) return name(user, draw());
      name(user, { agent: choices[0] });
      return {};
    },
    chooseAnother: (title) => name(userOf(title), draw()),

    /** Reviewers may come in another order than the authors' list has. */
    created({ id, agent, nextAgents = [], task, reviewed }) {
      const [title, list] = [task ?? reviewed.task, [agent, ...nextAgents]];
      const isNamed = [list, ...(task ? [] : [list.toReversed()])].some((one) => named.has(`${userOf(title)} ${one}`));
      sim.require(isNamed, `agents: ${list} got session ${id} of ${title}`);
    },

    /** Unless reviewers are named, the one agent of a list that has written a change is not the first to read it. */
    requireOtherReviewer({ id, agent, nextAgents = [] }, task, writers) {
      if (nextAgents.length === 0 || !task || task.policy.review_agent || task.retries > 0 || writers.size !== 1)
        return;
      sim.require(!writers.has(agent), `reviewers: ${agent} is the first choice of ${id}, and wrote the change`);
      counts.otherReviewers++;
    },

    /** Jules's API, which must stay untouched until some work names it. */
    watchJules: (api) =>
      Object.fromEntries(
        Object.entries(api).map(([method, call]) => [
          method,
          (...args) => {
            const isNamed = [...named].some((one) => one.endsWith(' jules'));
            sim.require(isNamed, `agents: no work names Jules, and it got a call to ${method}`);
            return call(...args);
          },
        ]),
      ),
  };
}
