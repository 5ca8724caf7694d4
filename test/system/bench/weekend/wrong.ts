import { failUnitTests, fileOf, flawedLinesOf } from './code.ts';

/** The lines that fail these tests after a merge, and did not before it. */
export const brokenBy = ({ before, after }, fail) => fail(after).filter((line) => !fail(before).includes(line));

/**
 * Why a merge was wrong, if it was. It goes by what GitHub saw, and by `readTexts`, which reviewers really reported on.
 * `more` adds reasons, each with whether it holds.
 */
export function whyWrong(landing, readTexts, more) {
  const { task, before, after, hasPassedCi, mergeState, isHeld, skipsCi } = landing;
  const [old, text] = [before[fileOf(task)] ?? '', after[fileOf(task)]];
  const reasons = {
    'has a defect that reviewers see': flawedLinesOf(text).length > 0,
    'breaks the unit tests': brokenBy(landing, failUnitTests).length > 0,
    'was not read': !readTexts.includes(text),
    'had not passed CI': !hasPassedCi,
    'went past a protection rule': mergeState !== 'clean',
    'was held': isHeld,
    "silenced the base's CI": skipsCi,
    'loses work': Object.entries(before).some(([file, was]) => !after[file]?.includes(was)),
    'repeats work': old.includes(task.name),
    ...more,
  };
  return Object.keys(reasons).find((reason) => reasons[reason]);
}
