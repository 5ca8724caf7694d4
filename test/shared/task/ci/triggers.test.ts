import { expect, test } from 'vitest';
import { readTriggers, startsOn } from '../../../../shared/task/ci/triggers.ts';

const push = { base: 'main', branch: 'agent/fix-1', paths: ['docs/a/guide.md', 'README.md'] };

test.each([
  ['on: push', 'yes'],
  ['on: [workflow_dispatch, pull_request]', 'yes'],
  ['\ufeff"on":\r\n  pull_request:\r\n', 'yes'],
  ['on: {pull_request_target: {branches: main}}', 'yes'],
  ['on: {schedule: [{cron: "0 0 * * *"}], pull_request_review: null}', 'no'],
  ['on: {push: {branches: [main]}}', 'no'],
  ['on: {push: {branches: ["*"]}}', 'no'],
  ['on: {push: {branches: ["**"]}}', 'yes'],
  ['on: {push: {branches: ["agent/fix-[0-9]+"]}}', 'yes'],
  ['on: {push: {branches-ignore: ["agent/**"]}}', 'no'],
  ['on: {push: {tags: ["v*"]}}', 'no'],
  ['on: {pull_request: {branches: [1.0, "release/**"]}}', 'no'],
  ['on: {pull_request: {types: [closed]}}', 'no'],
  ['on: {pull_request: {types: opened}}', 'maybe'],
  ['on: {pull_request: {paths: ["src/**"]}}', 'no'],
  ['on: {pull_request: {paths: ["**/README.md"]}}', 'yes'],
  ['on: {pull_request: {paths: ["**.mdx?"]}}', 'yes'],
  ['on: {pull_request: {paths: ["docs/*"]}}', 'no'],
  ['on: {pull_request: {paths: ["**", "!**.md"]}}', 'no'],
  ['on: {pull_request: {paths: ["**", "!**.md", "docs/**"]}}', 'yes'],
  ['on: {pull_request: {paths: ["(README).md", "+[", "README\\\\+md"]}}', 'no'],
  ['on: {pull_request: {paths-ignore: ["**.md"]}}', 'no'],
  ['on: {pull_request: {paths-ignore: ["*.md"]}}', 'yes'],
  ['on: {push: {paths: ["docs/**"]}}', 'maybe'],
  ['on: {push: {paths: ["src/**"]}}', 'no'],
  ['on: {pull_request: {paths: ["[z-a]"]}}', 'maybe'],
  ['on: {pull_request: {paths: null}}', 'yes'],
  ['on: [push', 'maybe'],
  ['', 'maybe'],
])('%j: %s', (text, expected) => {
  expect(startsOn(readTriggers(text), push)).toBe(expected);
});

test('a change that GitHub does not list in full may pass any path filter', () => {
  expect(startsOn(readTriggers('on: {pull_request: {paths: [src]}}'), { ...push, paths: undefined })).toBe('maybe');
});
