import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { z } from 'zod';
import { AgentTable, JULES, listNamedAgents, MODEL, whyOnlyReviews } from '../shared/settings/agents.ts';
import { NO_MODEL, RUNNER_SETTINGS, Settings } from '../shared/settings/settings.ts';

/** Lambda allows 4 KB for a function's whole environment, and the names and ARNs beside the settings need 1 KB. */
const SETTINGS_BYTES = 3000;
const RETENTION_DAYS = Object.values(RetentionDays).filter(
  (days): days is RetentionDays => typeof days === 'number' && days !== RetentionDays.INFINITE,
);

const ConstructSettings = Settings.omit(RUNNER_SETTINGS).extend({
  /** Every other agent's table is a runner's. */
  agents: z.strictObject({ [MODEL]: AgentTable.pick({ max_sessions: true, job_cost_usd: true }) }).optional(),
  dashboard: z.boolean().default(false),
  alarm_email: z.email().optional(),
  log_retention_days: z.literal(RETENTION_DAYS).default(RetentionDays.ONE_MONTH),
  /** An existing table, such as a restored one, to use in place of a new one. */
  table_name: z
    .string()
    .regex(/^[\w.-]{3,255}$/, 'expected the name of a DynamoDB table')
    .optional(),
});
const StackSettings = ConstructSettings.extend({
  stack_name: z
    .string()
    .regex(/^[a-z][a-z\d-]{0,127}$/i, 'expected up to 128 letters, digits and hyphens, starting with a letter')
    .default('JulesAgent'),
});

export type JulesAgentProps = z.input<typeof ConstructSettings>;

export class SettingsError extends Error {
  override readonly name = 'SettingsError';

  constructor(problems: string[]) {
    super(['These settings are wrong (docs/aws.md describes each):', ...problems].join('\n  '));
  }
}

const isForService = (key: string) => Object.hasOwn(Settings.shape, key);
const jsonOf = (given: object, wanted: (key: string) => boolean) =>
  JSON.stringify(Object.fromEntries(Object.entries(given).filter(([key]) => wanted(key))));

/** The functions' settings, without the defaults: they know those, and their environment has little room. */
const serviceJson = (given: object) => jsonOf(given, isForService);

function whyNotDeployed(key: string, agent: string, model?: string): string | undefined {
  if (agent === JULES) return;
  if (agent !== MODEL)
    return `${agent} needs a runner, and a deployment has none. Use the embedded host for it, or deploy without this setting.`;
  if (/(^|\.)agent$/.test(key)) return whyOnlyReviews({ agents: {} }, agent);
  return model ? undefined : NO_MODEL;
}

function validateSettings<T extends Omit<Settings, keyof typeof RUNNER_SETTINGS>>(
  schema: z.ZodType<T>,
  given: object,
  otherProblems: string[] = [],
): T {
  const { data, error } = schema.safeParse(given);
  const problems = [
    ...otherProblems,
    ...(error?.issues ?? []).map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message)),
  ];
  for (const [key, agent] of data ? listNamedAgents(data) : []) {
    const problem = whyNotDeployed(key, agent, data?.model);
    if (problem) problems.push(`${key}: ${problem}`);
  }
  const bytes = Buffer.byteLength(serviceJson(given));
  if (bytes > SETTINGS_BYTES) {
    problems.push(
      `The settings take ${bytes} bytes, and a Lambda's environment has room for ${SETTINGS_BYTES}. Shorten the lists with OWNER/*.`,
    );
  }
  if (data === undefined || problems.length) throw new SettingsError(problems);
  return data;
}

export const readProps = (props: JulesAgentProps) => ({
  ...validateSettings(ConstructSettings, props),
  serviceJson: serviceJson(props),
});

/** `cdk -c` gives only text, so a setting that takes no such text is read as JSON or as a comma-separated list. */
function parseContextValue(schema: z.ZodType | undefined, value: unknown): unknown {
  if (typeof value !== 'string' || !schema || schema.safeParse(value).success) return value;
  try {
    return JSON.parse(value);
  } catch {
    const list = value.split(',').map((item) => item.trim());
    return schema.safeParse([]).success ? list : value;
  }
}

/** Reads the settings from CDK context: the object under `settings`, and single keys, which win over it. An empty value unsets a key. */
export function readContext({ settings = {}, ...context }: Record<string, unknown>) {
  const Bundle = z.record(z.string(), z.unknown());
  const bundle = Bundle.safeParse(parseContextValue(Bundle, settings));
  // The CDK's own keys all hold a colon or a hyphen. Any other key is meant for us, so a misspelt one is reported.
  const single = Object.entries(context).filter(([key]) => /^\w+$/.test(key));
  const schemas = new Map<string, z.ZodType>(Object.entries(StackSettings.shape));
  const given = Object.fromEntries(
    Object.entries({ ...bundle.data, ...Object.fromEntries(single) })
      .filter(([key, value]) => value !== '' || !schemas.has(key))
      .map(([key, value]) => [key, parseContextValue(schemas.get(key), value)]),
  );
  const { stack_name } = validateSettings(
    StackSettings,
    given,
    bundle.success ? [] : ['settings: expected one JSON object'],
  );
  const { stack_name: _stackOnly, ...props } = given;
  return { stackName: stack_name, props, stackJson: jsonOf(props, (key) => !isForService(key)) };
}
