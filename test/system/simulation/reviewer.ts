import { isBlocker } from './code.ts';

const block = (report) => `\`\`\`json\n${JSON.stringify(report)}\n\`\`\``;

export const STRAY_BLOCKER = 'Prices can be negative';

/** Ways to answer that must never count as an approval. */
const DOUBTS = [
  ({ commit }) => block({ commit, findings: [] }),
  () => block({ verdict: 'approve', findings: [] }),
  ({ commit }) => block({ commit, verdict: 'request_changes', findings: [] }),
  ({ commit }) => `No he podido revisar este cambio.\n\n${block({ commit, verdict: 'not_reviewed', findings: [] })}`,
  ({ commit }) =>
    `I cannot review this: the checkout failed.\n\n${block({ commit, verdict: 'approve', findings: [] })}`,
  ({ commit }) => block({ commit, verdict: 'approve', status: 'changes_requested', findings: [] }),
  ({ commit }) => {
    const blockers = [{ file: 'src/prices.js', line: 1, severity: 'critical', title: STRAY_BLOCKER }];
    return block({ commit, verdict: 'approve', findings: [], blockers });
  },
];

/** What a lane's prompt asks it to review. */
export function assignmentOf(pull, prompt) {
  const [, commit] = /"commit": "(\w+)"/.exec(prompt);
  const [, diff = ''] = /^```diff\n(.*?)^```/ms.exec(prompt) ?? [];
  return { reviewed: pull, base: pull.baseBranch, commit, diff };
}

export const doubtfulMessage = (sim, lane) => ({ text: sim.pick(DOUBTS)(lane) });

/** What a lane has said when it breaks down, if anything. It notes whether that stands in the way of a pass. */
export function wordsBeforeBreakdown(sim, world, session) {
  const turn = sim.choose({ nothing: 5, report: 3, doubt: 1 });
  if (turn === 'nothing') return;
  const [message] =
    turn === 'doubt' ? [doubtfulMessage(sim, session)] : reportMessages(sim, world, session, { inOne: true });
  session.objected ||= turn === 'doubt' || message.raised.some(isBlocker);
  // Only a lane that completes can clear a finding.
  return { ...message, cleared: [] };
}

/**
 * What one lane makes of its commit, as one or two messages. Each comes with the defects that it raises and clears.
 * It may miss what an earlier round found, and may even call that fixed.
 */
export function reportMessages(
  sim,
  { git, code, watch },
  { commit, base, reviewed: pull, request, diff },
  { inOne } = {},
) {
  const tree = git.treeOf(commit);
  const promptLines = request.prompt.split('\n');
  // A dismissed defect and a worse reading of it share a title, and each has its own id.
  function idOf(defect) {
    const label = `[${watch.isDismissed(pull, defect) ? 'dismissed' : defect.severity}]`;
    const heading = promptLines.find((line) => line.includes(label) && line.includes(defect.title));
    return /\bf-[0-9a-f]+/.exec(heading ?? '')?.[0];
  }
  const earlier = watch.raisedOn(pull);
  // Most verdicts on an unchanged diff are carried, so the few lanes that read one again are careless, to try the gate.
  const isCareless = (defect) => watch.wasRaisedIn(pull, defect, diff);

  const noticed = code
    .defectsOf(base, commit)
    .map((defect) => (watch.isDismissed(pull, defect) && defect.sequel) || defect)
    .filter((defect) => !earlier.includes(defect) || sim.chance(isCareless(defect) ? 0.1 : 0.55));
  const cleared = earlier.filter(
    (defect) =>
      idOf(defect) &&
      !noticed.some(({ title }) => title === defect.title) &&
      sim.chance(code.isIn(tree, defect) && !isCareless(defect) ? 0.5 : 0.85),
  );

  function toFinding({ file, severity, title, quote }) {
    return { file, severity, title, quote, line: quote && tree[file].split('\n').indexOf(quote) + 1 };
  }
  function message(preface, raised, cleared) {
    const verdict = raised.some(isBlocker) && sim.chance(0.9) ? 'request_changes' : 'approve';
    const report = { commit, verdict, fixed: cleared.map(idOf), findings: raised.map(toFinding) };
    return { text: preface + block(report), raised, cleared };
  }

  if (inOne || sim.chance(0.8))
    return [message(sim.pick(['', 'Thanks, that was easy to read.\n\n']), noticed, cleared)];
  const late = noticed.filter(() => sim.chance(0.3));
  const early = noticed.filter((defect) => !late.includes(defect));
  return [message('', early, cleared), message('One more small thing.\n\n', late, [])];
}
