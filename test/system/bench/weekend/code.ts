/** What the weekend's tasks write, and who can see what is wrong with it. Each has one file, whose text alone says whether it is sound. */

export const fileOf = ({ name, extension }) => `src/${name}.${extension}`;

const DEFECTS = {
  /** Reviewers see this one, and miss all the others. */
  seen: 'offByOne',
  /** The unit tests fail. */
  red: 'roundHalfDown',
  /** They would fail, but a push that holds it starts no checks. */
  unchecked: 'roundHalfEven',
  /** They pass with either of these two, and fail with both. */
  renames: 'renameSubtotal',
  calls: 'callSubtotal',
  /** Only the smoke test fails, which no pull request runs. */
  smoke: 'readMissingSetting',
  /** Nothing fails. */
  hidden: 'dropLastCent',
};

export const soundLine = (name) => `${name} = total(cart)`;
export const flawedLine = (name, defect = 'seen') => `${name} = ${DEFECTS[defect]}(cart)`;
export const flawedLinesOf = (text = '', defect = 'seen') =>
  text.split('\n').filter((line) => line.includes(DEFECTS[defect]));
export const titleOf = (line) => `Off by one in ${line.split(' ')[0]}`;

export const linesWith = (tree, defect) => Object.values(tree).flatMap((text) => flawedLinesOf(text, defect));

/** These two give the lines that the tests fail on. */
export function failUnitTests(tree) {
  const clash = [linesWith(tree, 'renames'), linesWith(tree, 'calls')];
  const clashes = clash.every(({ length }) => length > 0);
  return [...linesWith(tree, 'red'), ...linesWith(tree, 'unchecked'), ...(clashes ? clash.flat() : [])];
}
export const failSmokeTest = (tree) => linesWith(tree, 'smoke');

/** Only the correctness lane and a follow-up find anything. */
export function reportOn({ task, lane, text, commit }, prompt) {
  const flawed = ['correctness', 'follow-up'].includes(lane) ? flawedLinesOf(text) : [];
  const findings = flawed.map((quote) => {
    const line = text.split('\n').indexOf(quote) + 1;
    return { file: fileOf(task), line, severity: 'high', title: titleOf(quote), quote };
  });
  const fixed = [...prompt.matchAll(/\b(f-[0-9a-f]+).*Off by one in (\w+)/g)]
    .filter(([, , name]) => !text.includes(flawedLine(name)))
    .map(([, id]) => id);
  const verdict = findings.length > 0 ? 'request_changes' : 'approve';
  return `\`\`\`json\n${JSON.stringify({ commit, verdict, fixed, findings })}\n\`\`\``;
}
