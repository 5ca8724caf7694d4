import { expect, test } from 'vitest';
import { plainTitle, pullsThatClose } from '../../../../shared/commands/intake/rules.ts';

const closes = (body) => pullsThatClose({ openPulls: [{ number: 9, body }] }, 'example/shop', 12).length > 0;

test.each([
  ['Closes #12', true],
  ['Tidies up.\r\n\r\n- FIXES:  #12.', true],
  ['Fixes #3, resolved Example/Shop#12', true],
  ['fix https://github.com/example/shop/issues/12#issuecomment-1', true],
  ['Closed GH-12', true],
  ['<!-- Say what it closes -->\nCloses #12', true],
  ['See #12', false],
  ['Closes #123', false],
  ['Prefixes #12', false],
  ['Closes other/shop#12', false],
  ['Closes https://github.com/other/shop/issues/12', false],
  ['<!-- For example:\nCloses #12 -->', false],
])('whether %j closes #12: %s', (body, expected) => {
  expect(closes(body)).toBe(expected);
});

test('titles differ only by what a reader would see as another title', () => {
  const same = ['Fix the café', ' fix  THE\tcafe\u0301 ', 'Ｆix\u00a0the caf\u200bé'];
  expect(new Set(same.map(plainTitle)).size).toBe(1);
  expect(plainTitle('Support C++')).not.toBe(plainTitle('Support C#'));
});
