import { packChange } from '../../../../../shared/agents/packed-change.ts';
import { fileOf, flawedLine, reportOn, soundLine } from '../code.ts';

export const REVERSAL = 'On second thoughts, do the opposite.';
const CRASH = { outcome: 'failed', reason: 'The program crashed.' };
export const reversedLine = (name) => `${name} = refund(cart)`;

/** An agent that follows the script. It knows only what its prompts say, and mends only a line that they quote. */
export function scriptedAgent(sim, script, repos, vendors) {
  /** Every job that a runner has begun, and that no limit or cap has cut short. */
  const jobs = [];
  const done = (words, change) => ({ outcome: 'done', words, change: change && packChange(change) });

  function write({ task, step }, { repo, branch, base, prompt, brief }) {
    const { git } = repos[repo];
    const [path, start] = [fileOf(task), git.branches.get(step === 'draft' ? base : branch)];
    const flaws = task.drafts.map((defect) => flawedLine(task.name, defect));
    const current = flaws.findIndex((line) => git.treeOf(start)[path]?.includes(line));
    if (step === 'fix' && (current < 0 || !prompt.includes(flaws[current])))
      return done('I found nothing of mine to mend.');
    const asked = brief.includes(REVERSAL) ? reversedLine(task.name) : soundLine(task.name);
    const text = [asked, flaws[current + 1]].filter(Boolean).join('\n');
    return done('I made the change.', {
      parents: [start],
      tree: git.store({ ...git.treeOf(start), [path]: text }),
      files: [{ path, mode: '100644', content: btoa(text) }],
    });
  }

  function review(job, { repo, commit, brief }) {
    job.readText = repos[repo].api.readFile(commit, fileOf(job.task));
    return done(reportOn({ task: job.task, lane: job.step, text: job.readText, commit }, brief));
  }

  function stepOf({ kind, brief, repo, branch }) {
    if (kind === 'review') return /You are the (\S+) reviewer/.exec(brief)[1];
    return repos[repo].git.branches.has(branch) ? 'fix' : 'draft';
  }

  return {
    jobs,
    /** Gives how long the job takes, and its result. */
    begin(order) {
      const [, name] = /src\/(feature\d+)\./.exec(order.brief);
      const [task, step] = [script.find((one) => one.name === name), stepOf(order)];
      const breaksDown = task.breaksDown === step && !jobs.some((job) => job.task === task && job.step === step);
      const ms = ({ draft: task.codingMs, fix: task.fixMs }[step] ?? task.reviewMs) / (breaksDown ? 2 : 1);
      const {
        run = { task, step },
        blocked,
        spending,
        ...timing
      } = vendors?.start(order, { task, step, ms }) ?? { ms };
      sim.trace('job', order.id, order.agent, name, step, order.max_cost_usd, blocked?.cause);
      if (blocked) return { ...timing, result: { ...blocked, ...spending } };
      jobs.push(Object.assign(run, { branch: order.branch, hasFailed: breaksDown }));
      const result = breaksDown ? CRASH : (order.kind === 'review' ? review : write)(run, order);
      return { ...timing, result: { ...result, ...spending } };
    },
  };
}
