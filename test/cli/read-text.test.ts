import { expect, test } from 'vitest';
import { readText } from '../../cli/read-text.ts';
import { usersOfOneWorld } from '../support/user.ts';

const newUser = usersOfOneWorld();
const windows1252 = (text) => Buffer.from(text, 'latin1');
const NOT_UTF8 = /not UTF-8 text\. Save it as UTF-8/;

test('a request that is not UTF-8 is refused, from a file and from standard input', async () => {
  const user = await newUser();
  const input = windows1252('Rename the café');
  const refused = { code: 1, stderr: expect.stringMatching(NOT_UTF8) };
  expect(await user.cli('run', '--no-confirm', '--file', user.write('request.md', input))).toMatchObject(refused);
  expect(await user.cli('run', '--no-confirm', '-', { input })).toMatchObject(refused);
  expect(await user.runs()).toEqual([]);
});

test.each([
  ['--report', windows1252('{"summary": "The café is fine.", "findings": []}')],
  ['--report', Buffer.from('\ufeff{"findings": []}', 'utf16le')],
  ['--sarif', windows1252('{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "café"}}, "results": []}]}')],
])('gate %s fails the lane of a file that is not UTF-8', async (flag, bytes) => {
  const user = await newUser();
  const { code, stdout } = await user.cli('gate', flag, user.write('input.json', bytes), '--format', 'json');
  expect(stdout).toMatch(NOT_UTF8);
  expect(JSON.parse(stdout).verdict).toBe('INCONCLUSIVE');
  expect(code).not.toBe(0);
});

test('input that has no size, such as a pipe, is read only up to the limit', () => {
  expect(() => readText('/dev/zero', 2 ** 20)).toThrow('larger than the limit of 1 MB');
  expect(readText('/dev/null', 2 ** 20)).toBe('');
});
