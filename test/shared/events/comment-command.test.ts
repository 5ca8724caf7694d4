import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCommentCommand } from '../../../shared/events/comment-command.ts';
import { inert } from '../../../shared/review/format/inert.ts';
import { VERBS } from '../../support/team.ts';

test.each([
  ['/jules-agent review', { verb: 'review' }],
  ['\ufeff /Jules-Agent  MERGE ABC1234\r\n\r\nSent from my phone', { verb: 'merge', head: 'ABC1234' }],
  ['/jules-agent send Use\r\nthe other one', { verb: 'send', message: 'Use\r\nthe other one' }],
  ['/jules-agent dismiss `F-1a` --reason it is a test', { verb: 'dismiss', finding: 'F-1a', reason: 'it is a test' }],
  ['/jules-agent dismiss F-1a', { verb: 'help' }],
  ['/jules-agent merge when CI is green', { verb: 'help' }],
  ['/jules-agent pass abc', { verb: 'help' }],
  ['/jules-agent\nmerge', { verb: 'help' }],
  ['> /jules-agent merge', undefined],
  ['Try /jules-agent merge', undefined],
  ['/jules-agents merge', undefined],
])('the comment %j reads as %j', (comment, command) => {
  expect(parseCommentCommand(comment)).toEqual(command);
});

test('only the verb that opens a comment is obeyed, and nothing that we write is a command', () => {
  const piece = fc.constantFrom('/jules-agent', ...VERBS, ' ', '\n', '\r\n', '\t', '`', '>', 'abc1234', '--reason');
  const tail = fc.array(fc.oneof(piece, fc.string({ unit: 'binary', maxLength: 3 }))).map((parts) => parts.join(''));
  const start = fc.constantFrom('', ...VERBS.map((verb) => `/jules-agent ${verb} `));
  fc.assert(
    fc.property(start, tail, (opening, rest) => {
      const comment = opening + rest;
      const command = parseCommentCommand(comment);
      const [first, second] = comment.trim().toLowerCase().split(/\s+/);
      expect(command !== undefined).toBe(first === '/jules-agent');
      expect(['help', second, undefined]).toContain(command?.verb);
      expect(command?.head ?? 'abc1234').toMatch(/^[0-9a-f]{7,64}$/i);
      expect(command?.message ?? command?.reason ?? 'none').toMatch(/\S/);
      expect(parseCommentCommand(inert(comment))).toBeUndefined();
    }),
    { seed: 6, numRuns: 500 },
  );
});

test.each([
  ['f-1a --always it is a test', 'it is a test', true],
  ['--always `f-1a` --reason it is a test', 'it is a test', true],
  ['f-1a it is a test --ALWAYS\r\n', 'it is a test', true],
  ['f-1a git is run with --always here', 'git is run with --always here', undefined],
])('dismiss %j', (words, reason, always) => {
  expect(parseCommentCommand(`/jules-agent dismiss ${words}`)).toEqual({
    verb: 'dismiss',
    finding: 'f-1a',
    reason,
    always,
  });
});
