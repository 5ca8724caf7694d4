import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

export const builtTemplate = JSON.parse(readFileSync('dist/template.json', 'utf8'));

/** Runs the app as the CDK's CLI does. */
export async function synth(context) {
  const out = mkdtempSync(join(tmpdir(), 'jules-agent-synth-'));
  const env = { CDK_OUTDIR: out, CDK_CONTEXT_JSON: JSON.stringify(context), CDK_VALIDATION: 'false' };
  const { exitCode, stderr } = await execa({ env, reject: false })`node dist/infra/app.js`;
  const file = readdirSync(out).find((name) => name.endsWith('.template.json'));
  const template = file && JSON.parse(readFileSync(join(out, file), 'utf8'));
  rmSync(out, { recursive: true });
  return { exitCode, stderr, template };
}

const PSEUDO = { 'AWS::Partition': 'aws', 'AWS::Region': 'us-east-1', 'AWS::AccountId': '123456789012' };
const nameOf = (lambda) => lambda.Properties.Handler.replace('.handler', '');

/** Each resource of one type, with references resolved to a function's ARN, or else to the logical id. */
export function resources(type, template = builtTemplate) {
  const reference = (id) =>
    template.Resources[id]?.Type === 'AWS::Lambda::Function'
      ? `arn:aws:lambda:us-east-1:123456789012:function:${nameOf(template.Resources[id])}`
      : (PSEUDO[id] ?? id);
  const resolve = (_key, value) => {
    if (value?.Ref) return reference(value.Ref);
    if (value?.['Fn::GetAtt']) return reference(value['Fn::GetAtt'][0]);
    return value?.['Fn::Join'] ? value['Fn::Join'][1].join(value['Fn::Join'][0]) : value;
  };
  return Object.entries(template.Resources)
    .filter(([, resource]) => resource.Type === `AWS::${type}`)
    .map(([id, { Properties, ...rest }]) => ({
      id,
      ...rest,
      ...JSON.parse(JSON.stringify(Properties ?? {}), resolve),
    }));
}

/** Each function by name, with `grants` as sorted `action resource` lines. */
export function functions(template = builtTemplate) {
  const policies = resources('IAM::Policy', template);
  const grantsOf = (role) =>
    policies
      .filter((policy) => policy.Roles.includes(role))
      .flatMap((policy) => policy.PolicyDocument.Statement)
      .flatMap(({ Action, Resource }) => [Action].flat().flatMap((a) => [Resource].flat().map((r) => `${a} ${r}`)))
      .sort();
  return Object.fromEntries(
    resources('Lambda::Function', template).map((lambda) => [
      lambda.Handler.replace('.handler', ''),
      { ...lambda, env: lambda.Environment.Variables, grants: grantsOf(lambda.Role) },
    ]),
  );
}
