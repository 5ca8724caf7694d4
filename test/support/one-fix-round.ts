import { agreePlan, codingScript } from '../../local/sandbox/scripts.ts';

/** A Jules script whose correctness lane blocks the first session's first push, and passes its fix. */
export const oneFixRound = (jules) => async (session) => {
  if (!session.lane) return codingScript(session);
  await agreePlan(session);
  const file = `notes/${jules.sessions[0].id}.md`;
  const finding = { file, line: 1, severity: 'high', title: 'Says nothing', quote: 'First version.' };
  const buggy = session.lane === 'correctness' && session.repo.read(session.commit, file) === `${finding.quote}\n`;
  session.report({ findings: buggy ? [finding] : [] });
};
