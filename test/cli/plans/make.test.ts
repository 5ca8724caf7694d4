import { expect, it } from 'vitest';
import { expandChoice } from '../../../cli/plans/make.ts';

it.each([
  ['2', 'CSV'],
  ['1 but pretty', 'JSON (but pretty)'],
  ['10 columns', '10 columns'],
  ['YAML', 'YAML'],
])('reads the answer %s as %s', (typed, answer) => {
  expect(expandChoice(typed, ['JSON', 'CSV'])).toBe(answer);
});
