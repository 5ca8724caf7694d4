import { z } from 'zod';
import { resourcesIn } from './template.ts';

const table = {
  KeySchema: z.array(z.object({ AttributeName: z.string(), KeyType: z.enum(['HASH', 'RANGE']) })),
  AttributeDefinitions: z.array(z.object({ AttributeName: z.string(), AttributeType: z.enum(['S', 'N', 'B']) })),
};

const UNIT_SECONDS: Record<string, number> = { minute: 60, hour: 3600, day: 86_400 };
const Rate = z
  .string()
  .transform((rate) => {
    const [, amount, unit = ''] = /^rate\((\d+) (\w+?)s?\)$/.exec(rate) ?? [];
    return Number(amount) * (UNIT_SECONDS[unit] ?? Number.NaN);
  })
  .pipe(z.number('expected rate(…)'));

/** The last part of an ARN: a function's, a queue's or a state machine's name. */
export const nameIn = (arn: string): string => arn.slice(arn.lastIndexOf(':') + 1);

/** Everything that the host needs to know about the stack. */
export function readWiring(template: unknown) {
  const all = resourcesIn(template);

  const [onlyTable] = all('AWS::DynamoDB::Table', table);
  if (!onlyTable) throw new Error('The template has no table.');

  const functions = all('AWS::Lambda::Function', {
    Timeout: z.number().default(3),
    Environment: z.object({ Variables: z.record(z.string(), z.string()) }).default({ Variables: {} }),
  }).map(({ ref, properties }) => ({
    name: ref,
    timeoutSeconds: properties.Timeout,
    env: properties.Environment.Variables,
  }));

  const integrations = all('AWS::ApiGatewayV2::Integration', { IntegrationUri: z.string() });
  const routes = all('AWS::ApiGatewayV2::Route', {
    RouteKey: z.string(),
    Target: z.string(),
    AuthorizationType: z.enum(['NONE', 'AWS_IAM']).default('NONE'),
  }).map(({ properties: { RouteKey, Target, AuthorizationType } }) => {
    const integration = integrations.find(({ ref }) => Target === `integrations/${ref}`);
    if (!integration) throw new Error(`The route ${RouteKey} has no integration.`);
    return { key: RouteKey, open: AuthorizationType === 'NONE', target: nameIn(integration.properties.IntegrationUri) };
  });

  const queues = all('AWS::SQS::Queue', {
    VisibilityTimeout: z.number().default(30),
    RedrivePolicy: z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: z.number() }).optional(),
  }).map(({ arn, properties }) => ({ arn, ...properties }));

  const eventSources = all('AWS::Lambda::EventSourceMapping', {
    EventSourceArn: z.string(),
    FunctionName: z.string(),
    BatchSize: z.number().default(10),
  }).map(({ properties }) => properties);

  const schedules = all('AWS::Events::Rule', {
    ScheduleExpression: Rate,
    Targets: z.array(z.object({ Arn: z.string(), Input: z.string().default('{}') })),
  }).flatMap(({ properties: { ScheduleExpression: seconds, Targets } }) =>
    Targets.map(({ Arn, Input }) => ({ seconds, target: nameIn(Arn), input: Input })),
  );

  const machines = all('AWS::StepFunctions::StateMachine', { DefinitionString: z.string() }).map(
    ({ arn, properties }) => ({ arn, definition: properties.DefinitionString }),
  );

  return { table: onlyTable.properties, functions, routes, queues, eventSources, schedules, machines };
}

export type Wiring = ReturnType<typeof readWiring>;
