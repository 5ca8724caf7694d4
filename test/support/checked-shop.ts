/** A small project whose `check` is real: `node --test`, or the shell around it. */
export const priceOf = (body) => `exports.price = (count) => ${body};\n`;
export const testsOf = (cases) =>
  [
    "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst { price } = require('../price.js');",
    ...Object.entries(cases).map(([name, claim]) => `test('${name}', () => {\n  assert(${claim});\n});`),
  ].join('\n\n');

export const OLD_TESTS = { 'one costs five': 'price(1) === 5', 'none cost nothing': 'price(0) === 0' };
export const CHECK = 'node test/price.test.js';

export const shop = (rules = `check = "${CHECK}"`) => ({
  'price.js': priceOf('5 * count'),
  'test/price.test.js': testsOf(OLD_TESTS),
  'package.json': `{\n  "scripts": {\n    "test": "${CHECK}"\n  }\n}\n`,
  'jules-agent.toml': rules,
});

export const DISCOUNT = {
  'price.js': priceOf('(count >= 10 ? 4 : 5) * count'),
  'test/discount.js': 'module.exports = 4;\n',
  'test/price.test.js': testsOf({ ...OLD_TESTS, 'ten are cheaper': 'price(10) === 40' }),
};
export const BROKEN = { 'price.js': priceOf('6 * count') };
export const HARMLESS = { 'price.js': priceOf('count * 5') };

export const checkLaneOf = ({ lanes }) => lanes.find(({ name }) => name === 'check');
export const runsOf = (result) => checkLaneOf(result).runs.map(({ kind, ending }) => `${kind} ${ending}`);
