import { describe, expect, test } from 'vitest';
import { block, CODE, sarif, sarifResult } from '../../support/findings.ts';
import { usersOfOneWorld } from '../../support/user.ts';

const newUser = usersOfOneWorld();

const at = (artifactLocation, region = { startLine: 2 }) => ({
  locations: [{ physicalLocation: { artifactLocation, region } }],
});
const driver = (name, ...rules) => ({ tool: { driver: { name, rules } } });

async function gate(files, log, ...flags) {
  const user = await newUser();
  for (const [path, text] of Object.entries(files)) user.write(path, text);
  const run = (...more) => user.cli('gate', '--sarif', user.writeHome('scan.sarif', log), ...flags, ...more);
  const { code, stdout } = await run('--json');
  return { code, stdout, run, ...JSON.parse(stdout) };
}

describe('a secret that another scanner found', () => {
  const VALUE = 'plum-Tr33s';
  const files = { 'db.conf': `host: db\nlogin: ${VALUE} # for now\n` };
  const found = (fields, snippet) => ({
    ruleId: 'R1',
    message: { text: `Found ${VALUE}` },
    ...at({ uri: 'db.conf' }, { startLine: 2, snippet: snippet && { text: snippet } }),
    ...fields,
  });

  test.each([
    ['its tool', found({}, VALUE), driver('Gitleaks')],
    ['its tool, with the snippet redacted', found({}, 'REDACTED'), driver('gitleaks')],
    ['a tag', found({ level: 'note' }), driver('Trivy', { id: 'R1', properties: { tags: ['secret'] } })],
    [
      'its weakness',
      found({}, `login: ${VALUE} # for now`),
      driver('Probe', { id: 'R1', properties: { tags: ['external/cwe/cwe-798'] } }),
    ],
    ["its rule's name", found({}), driver('Probe', { id: 'R1', name: 'hardcoded_password_string' })],
  ])('is known by %s, blocks and is hidden', async (_, result, run) => {
    const { code, stdout, findings } = await gate(files, sarif([result], run));

    expect(code).toBe(3);
    expect(stdout).not.toContain(VALUE.slice(4));
    expect(findings[0]).not.toHaveProperty('secret');
  });

  test('is in no format, although a reviewer repeats it', async () => {
    const said = { file: 'db.conf', line: 1, severity: 'low', title: `Near ${VALUE}`, quote: files['db.conf'] };
    const { stdout, run } = await gate(
      { ...files, 'report.md': block({ findings: [said] }) },
      sarif([found({}, VALUE)], driver('Gitleaks')),
      ...['--report', 'report.md'],
    );
    const others = await Promise.all([run(), ...['sarif', 'markdown', 'html'].map((name) => run('--format', name))]);

    for (const output of [{ stdout }, ...others]) {
      expect(output.stdout).toContain('Near');
      expect(output.stdout).not.toContain(VALUE.slice(4));
    }
  });

  test('is not a warning whose rule only mentions a key or a token', async () => {
    const results = ['react/jsx-key', 'csrf-token-missing'].map((ruleId) => sarifResult({ ruleId }));

    expect(await gate({ 'src/a.js': CODE }, sarif(results))).toMatchObject({ verdict: 'PASS' });
  });
});

test('addresses lead to the right file', async () => {
  const originalUriBaseIds = {
    ROOT: { uri: 'file:///ci/shop/' },
    WEB: { uri: 'web/', uriBaseId: 'ROOT' },
    API: { uri: 'file:///ci/shop/api/' },
    LOOP: { uriBaseId: 'LOOP' },
  };
  const places = [
    { uri: 'a.js', uriBaseId: 'LOOP' },
    { uri: 'a.js', uriBaseId: 'API' },
    { uri: 'file:///home/runner/work/shop/shop/cli/a.js' },
    { uri: 'a.js', uriBaseId: 'WEB' },
    { uri: 'file:///D:/a/shop/win/a.js' },
  ];
  const paths = ['a.js', 'api/a.js', 'cli/a.js', 'web/a.js', 'win/a.js'];
  const results = places.map((place) => sarifResult(at(place)));

  const { findings } = await gate(
    Object.fromEntries(paths.map((path) => [path, CODE])),
    sarif(results, { originalUriBaseIds }),
  );

  expect(findings.map(({ file, verification }) => [file, verification])).toEqual(paths.map((it) => [it, 'located']));
});

test('titles are readable when the rule holds a template', async () => {
  const rules = [
    { id: 'unused', shortDescription: { text: '`{name}` imported but unused' } },
    { id: 'null', messageStrings: { default: { text: '{0} may be null in {{{1}}}' } } },
  ];
  const results = [
    sarifResult({ ruleId: 'unused', message: { text: '`os` imported but unused' } }),
    sarifResult({ ruleId: 'null', message: { id: 'default', arguments: ['rows', 'load'] } }),
  ];

  const { findings } = await gate({ 'src/a.js': CODE }, sarif(results, driver('Probe', ...rules)));

  expect(findings.map(({ title }) => title)).toEqual(['`os` imported but unused', 'rows may be null in {load}']);
});

test('SARIF 1.0 fails its lane, and says how to get 2.1', async () => {
  const log = JSON.stringify({ version: '1.0.0', runs: [{ tool: { name: 'Compiler' }, results: [] }] });

  const { code, lanes } = await gate({}, log);

  expect(code).toBe(4);
  expect(lanes[0].reason).toMatch(/SARIF 1\.0\.0.*version=2\.1/);
});
