import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { z } from 'zod';

export const REGION = 'us-east-1';
export const ACCOUNT = '000000000000';
/** The table is found on disk by its name, which must therefore outlive any change to the template. */
export const TABLE_NAME = 'jules-agent';

const Template = z.object({
  Resources: z.record(z.string(), z.object({ Type: z.string(), Properties: z.looseObject({}).default({}) })),
});
const Join = z.tuple([z.string(), z.array(z.unknown())]);
const GetAtt = z.tuple([z.string(), z.string()]);

const PSEUDO_PARAMETERS: Record<string, string> = {
  'AWS::Partition': 'aws',
  'AWS::Region': REGION,
  'AWS::AccountId': ACCOUNT,
  'AWS::StackName': 'JulesAgent',
  'AWS::URLSuffix': 'localhost',
};

export const arnOf = (service: string, resource: string): string =>
  `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

export const readBuiltTemplate = (): unknown =>
  JSON.parse(readFileSync(createRequire(import.meta.url).resolve('#dist/template.json'), 'utf8'));

/** Gives a way to list a template's resources of one type, with every reference replaced by a local name. */
export function resourcesIn(template: unknown) {
  const { Resources } = Template.parse(template);

  function identify(id: string): { ref: string; arn: string } {
    const { Type, Properties } = Resources[id] ?? {};
    const knownBy = (arn: string) => ({ ref: arn, arn });
    switch (Type) {
      case 'AWS::Lambda::Function': {
        const name = String(Properties?.Handler).replace(/\.handler$/, '');
        return { ref: name, arn: arnOf('lambda', `function:${name}`) };
      }
      case 'AWS::DynamoDB::Table':
        return { ref: TABLE_NAME, arn: arnOf('dynamodb', `table/${TABLE_NAME}`) };
      case 'AWS::SQS::Queue':
        return { ref: `http://localhost/${ACCOUNT}/${id}`, arn: arnOf('sqs', id) };
      case 'AWS::StepFunctions::StateMachine':
        return knownBy(arnOf('states', `stateMachine:${resolve(Properties?.StateMachineName) ?? id}`));
      case 'AWS::SecretsManager::Secret':
        return knownBy(arnOf('secretsmanager', `secret:${id}`));
      default:
        return knownBy(PSEUDO_PARAMETERS[id] ?? id);
    }
  }

  function resolve(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    if ('Ref' in value) return identify(String(value.Ref)).ref;
    if ('Fn::GetAtt' in value) {
      const [id, attribute] = GetAtt.parse(value['Fn::GetAtt']);
      return attribute === 'Arn' ? identify(id).arn : identify(id).ref;
    }
    if ('Fn::Join' in value) {
      const [separator, parts] = Join.parse(value['Fn::Join']);
      return parts.map(resolve).join(separator);
    }
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(inner)]));
  }

  return <Shape extends z.ZodRawShape>(type: string, shape: Shape) =>
    Object.entries(Resources)
      .filter(([, { Type }]) => Type === type)
      .map(([id, { Properties }]) => ({ ...identify(id), properties: z.object(shape).parse(resolve(Properties)) }));
}
