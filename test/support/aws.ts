import { onTestFinished, vi } from 'vitest';
import { terminal } from '../../cli/terminal.ts';
import { Settings } from '../../shared/settings/settings.ts';
import { newFolder } from './files.ts';
import { serveStatuses } from './loopback.ts';

export const CREDENTIALS = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'dummy-secret', sessionToken: 'dummy/token' };

/** A machine with an empty home and dummy AWS credentials. It collects what the CLI prints. */
export function awsMachine(variables = {}) {
  const home = newFolder();
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  const env = {
    HOME: home,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    AWS_MAX_ATTEMPTS: '1',
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
    AWS_SESSION_TOKEN: CREDENTIALS.sessionToken,
    ...variables,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const printed = [];
  for (const method of ['say', 'note']) vi.spyOn(terminal, method).mockImplementation((line) => printed.push(line));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  });
  const config = ({ settings = {}, ...rest } = {}) => ({
    values: {},
    keys: {},
    warnings: [],
    home,
    settings: Settings.parse(settings),
    ...rest,
  });
  return { home, printed, config };
}

export const NO_CREDENTIALS = {
  AWS_ACCESS_KEY_ID: undefined,
  AWS_SECRET_ACCESS_KEY: undefined,
  AWS_SESSION_TOKEN: undefined,
};

/** CloudFormation and Secrets Manager. `refuse` maps an action, or a stack's name, to the error that it gets. */
export async function awsAccount({ stacks = {}, secrets = {}, refuse = {} }) {
  const xmlError = (code, message) => [
    400,
    `<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
  ];
  const actions = [];
  const { url } = await serveStatuses(({ headers, body }) => {
    const action = headers['x-amz-target']?.split('.')[1] ?? new URLSearchParams(body).get('Action');
    actions.push(action);
    if (headers['x-amz-target']) {
      if (refuse[action]) return [400, { __type: refuse[action], message: 'refused' }];
      const { SecretId, SecretString } = JSON.parse(body);
      if (action === 'PutSecretValue') secrets[SecretId] = SecretString;
      return [200, { SecretString: secrets[SecretId] }];
    }
    if (refuse[action] || action !== 'DescribeStacks') return xmlError(refuse[action] ?? 'InvalidAction', 'refused');
    const name = new URLSearchParams(body).get('StackName');
    if (refuse[name]) return xmlError(refuse[name], 'refused');
    if (!stacks[name]) return xmlError('ValidationError', `Stack with id ${name} does not exist`);
    const outputs = Object.entries(stacks[name])
      .map(([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`)
      .join('');
    const result = `<DescribeStacksResult><Stacks><member><Outputs>${outputs}</Outputs></member></Stacks></DescribeStacksResult>`;
    return [200, `<DescribeStacksResponse>${result}</DescribeStacksResponse>`];
  });
  vi.stubEnv('AWS_ENDPOINT_URL', url);
  return { secrets, actions };
}
