import { groupBy } from '../findings/order.ts';
import { TABLE } from './languages.ts';
import type { Block } from './list-tests.ts';

export interface Test extends Block {
  /** The file's path at the head, for both sides. */
  file: string;
  /** Whether the runner looks at a file of its name. */
  isFound: boolean;
}

/** How many words one change may spend on looking for renamed tests. Past it, a test that is not paired is gone. */
const MOST_COMPARED = 20_000_000;

const wordsOf = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]+|[-+!<]/gu) ?? [];
/** A body, whatever its layout and quotes. */
export const essenceOf = ({ body }: Pick<Block, 'body'>): string => body.replace(/[\s"'`;,(){}]|\bend\b/g, '');

/** From the surest sign that two tests are the same one to the weakest. A test with no name goes by its body. */
const KEYS: ((test: Test) => (string | undefined)[])[] = [
  (test) => [test.file, test.parent?.name, test.name, essenceOf(test)],
  (test) => [test.name, essenceOf(test)],
  (test) => [test.file, test.parent?.name, test.name],
  (test) => [test.file, test.name || essenceOf(test)],
  (test) => [test.name || essenceOf(test)],
  (test) => [essenceOf(test) || test.name],
];

/** What each test of the base became at the head. One that is gone has no entry. */
export function pairTests(before: Test[], after: Test[]): Map<Test, Test> {
  const pairs = new Map<Test, Test>();
  const free = new Set(after);
  for (const keyOf of KEYS) {
    const waiting = groupBy([...free].reverse(), (test) => keyOf(test).join('\0'));
    for (const test of before) {
      const same = pairs.has(test) ? undefined : waiting.get(keyOf(test).join('\0'))?.pop();
      if (same && free.delete(same)) pairs.set(test, same);
    }
  }
  return new Map([
    ...pairs,
    ...pairRenamed(
      before.filter((test) => !pairs.has(test)),
      [...free],
    ),
  ]);
}

function profileOf(test: Test) {
  const words = wordsOf(test.body);
  return {
    test,
    name: new Set(
      wordsOf(test.name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')).filter((word) => !/^(test|should)$/.test(word)),
    ),
    phrases: new Set(words.slice(1).map((word, at) => `${words[at]} ${word}`)),
    words: new Set(words),
    cases: new Set(TABLE.test(test.heading + test.body) ? wordsOf(test.heading + test.body) : []),
  };
}

const countShared = (a: Set<string>, b: Set<string>) => [...a].filter((one) => b.has(one)).length;
const likeness = (a: Set<string>, b: Set<string>) => (2 * countShared(a, b)) / (a.size + b.size || 1);

/**
 * Tests of one suite look alike, so a new test stands for one old test only, and the less of the body it keeps, the
 * more of the name it must. A table may take in several, if it has nearly every word of each.
 */
function pairRenamed(gone: Test[], added: Test[]): Map<Test, Test> {
  const pairs = new Map<Test, Test>();
  const candidates = gone.length > 0 ? added.map(profileOf) : [];
  const likely: { old: Test; now: Test; score: number }[] = [];
  let spent = 0;
  for (const old of gone.map(profileOf)) {
    spent += candidates.length * (100 + old.phrases.size + old.name.size);
    if (spent > MOST_COMPARED) break;
    for (const now of candidates) {
      const [body, name] = [likeness(old.phrases, now.phrases), likeness(old.name, now.name)];
      if (body >= 0.8 || body + name >= 1.1) likely.push({ old: old.test, now: now.test, score: body + name });
      if (now.cases.size > 0 && countShared(old.words, now.cases) > 0.9 * old.words.size) pairs.set(old.test, now.test);
    }
  }
  const taken = new Set<Test>();
  for (const { old, now } of likely.sort((a, b) => b.score - a.score)) {
    if (taken.has(old) || taken.has(now)) continue;
    taken.add(old).add(now);
    pairs.set(old, now);
  }
  return pairs;
}
