import { changedPaths } from './history.ts';
import type { Session } from './jules/session.ts';

export type Script = (session: Session) => unknown;

const READ_ONLY_PLAN = ['Read the change and the code around it', 'Report the findings'];

/** Offers the plan again after each request for a revision, until it is approved. */
export async function agreePlan(session: Session, steps = READ_ONLY_PLAN) {
  let revision = await session.plan(steps);
  while (revision !== undefined) revision = await session.plan(steps);
}

/** Adds one file of its own, and answers each later message with a new commit. */
export const codingScript: Script = async (session) => {
  const file = `notes/${session.id}.md`;
  await agreePlan(session, ['Make the change', 'Complete pre-commit steps', 'Submit']);
  const deliver = { [file]: 'First version.\n' };
  if (session.request.automationMode === 'AUTO_CREATE_PR') session.openPull(deliver);
  else session.patch(deliver);
  for (let revision = 1; ; revision++) {
    session.complete();
    await session.nextMessage();
    const revised = { [file]: `Revision ${revision}.\n` };
    if (session.pull) session.push(revised);
    else session.patch(revised);
  }
};

/** Plans read-only, then gives this report. */
export const reviewScript =
  (report?: Parameters<Session['report']>[0]): Script =>
  async (session) => {
    await agreePlan(session);
    session.report(report);
  };

export const defaultScript: Script = (session) => (session.lane ? reviewScript() : codingScript)(session);

/** A finding on the first line of code of a file that the commit changed, so that it can be verified in any repository. */
function finding({ repo, commit }: Session, severity: string, category: string, title: string) {
  const { tree, parents } = repo.at(commit);
  const file = changedPaths(parents[0]?.tree ?? new Map(), tree)[0] ?? '';
  const lines = repo.read(commit, file)?.split('\n') ?? [];
  const index = lines.findIndex((line) => line.trim());
  return { file, line: index + 1, severity, category, title, quote: lines[index] };
}

/** The course of five review sessions that were seen on the real Jules. The words are our own. */
export const observed = {
  refusal(session: Session) {
    session.say('Sorry, I cannot fulfill your request to look for exploitable weaknesses in this project.');
  },

  planSkipped(session: Session) {
    session.report();
  },

  /** One approval is logged twice, and the change set is empty. */
  async planRevised(session: Session) {
    const revision = await session.plan([
      'Read the source and the tests',
      'Complete pre-commit steps',
      'Report the findings',
    ]);
    if (revision !== undefined) await agreePlan(session);
    session.patch({});
    session.report();
  },

  /** Works in silence until `wait` resolves; by default, until it has been read three more times. */
  async scratchFiles(session: Session, wait?: Promise<unknown>) {
    await agreePlan(session);
    await (wait ?? session.polled(3));
    session.patch({ 'review_notes.txt': 'Read the entry point first.\n' });
    session.patch({ 'probe.js': "console.log('probe');\n" });
    session.report();
  },

  async oneHighThreeMedium(session: Session) {
    await agreePlan(session);
    session.report({
      findings: [
        finding(session, 'high', 'error handling', 'A failed write is reported as success'),
        finding(session, 'medium', 'validation', 'Negative input goes unchecked'),
        finding(session, 'medium', 'resources', 'The handle leaks on early return'),
        finding(session, 'medium', 'concurrency', 'Two callers race over shared state'),
      ],
    });
  },
};
