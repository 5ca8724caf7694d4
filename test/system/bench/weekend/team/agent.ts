import { packChange } from '../../../../../shared/agents/packed-change.ts';
import { fileOf, flawedLine, reportOn, soundLine } from '../code.ts';

export const REVERSAL = 'On second thoughts, do the opposite.';
export const reversedLine = (name) => `${name} = refund(cart)`;

/** An agent that follows the script. It knows only what its prompts say, and mends only a line that they quote. */
export function scriptedAgent(sim, script, repos) {
  /** Every job that a runner has begun. */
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
      const job = { task, step, branch: order.branch };
      jobs.push(job);
      sim.trace('job', order.id, name, step);
      const ms = { draft: task.codingMs, fix: task.fixMs }[step] ?? task.reviewMs;
      if (breaksDown) return { ms: ms / 2, result: { outcome: 'failed', reason: 'The program crashed.' } };
      return { ms, result: (order.kind === 'review' ? review : write)(job, order) };
    },
  };
}
