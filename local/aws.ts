import { once } from 'node:events';
import { createServer, type RequestListener, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { toUtf8 } from '@smithy/core/serde';
import { closeServer, listenOnSocket } from './serving.ts';
import { REGION } from './template.ts';

/** A refusal, which the SDK turns into the exception of that name. */
export class AwsError extends Error {
  constructor(
    override readonly name: string,
    message: string,
  ) {
    super(message);
  }
}

type Actions = Record<string, (input: unknown) => object>;

interface SdkRequest {
  headers: Record<string, string>;
  body: string | Uint8Array;
}

const isForSqs = (target: unknown) => String(target).startsWith('AmazonSQS.');

async function answer(actions: Actions, target: unknown, json: string) {
  const reply = (statusCode: number, body: object) => ({
    statusCode,
    headers: { 'content-type': 'application/x-amz-json-1.0' },
    body: Buffer.from(JSON.stringify(body)),
  });
  try {
    const act = actions[String(target).split('.')[1] ?? ''];
    if (!act) throw new AwsError('UnknownOperationException', `The embedded host has no ${target}.`);
    return reply(200, await act(JSON.parse(json)));
  } catch (error) {
    const { name, message } = Object(error);
    return reply(400, { __type: name, message });
  }
}

/** Serves every AWS service on one private socket, and gives the options that point an SDK client in this process at them. */
export async function startAws(socketPath: string, actions: Actions, sqs: RequestListener) {
  const server = createServer(async (incoming, response) => {
    const target = incoming.headers['x-amz-target'];
    if (isForSqs(target)) return sqs(incoming, response);
    // A caller that hangs up in mid-request has asked for nothing.
    const { statusCode, headers, body } = await answer(actions, target, await text(incoming).catch(() => ''));
    response.writeHead(statusCode, headers).end(body);
  });
  // A connection that the server dropped just as a client reused it would make a write's result unclear.
  server.keepAliveTimeout = 0;
  await listenOnSocket(server, socketPath);

  /** The socket would triple the cost of a call, so only SQS, whose engine speaks nothing but HTTP, is reached over it. */
  async function handle({ headers, body }: SdkRequest) {
    const target = headers['x-amz-target'];
    if (!isForSqs(target)) return { response: await answer(actions, target, toUtf8(body)) };
    const [incoming] = await once(request({ socketPath, agent: false, method: 'POST', headers }).end(body), 'response');
    return { response: { statusCode: incoming.statusCode, headers: incoming.headers, body: incoming } };
  }

  const options = {
    requestHandler: { handle },
    cacheMiddleware: true,
    // Nothing here checks a signature or reads a user agent.
    credentials: { accessKeyId: 'embedded', secretAccessKey: 'embedded' },
    signer: { sign: async (unsigned: SdkRequest) => unsigned },
    defaultUserAgentProvider: async () => [],
    endpoint: 'http://localhost',
    region: REGION,
    // The user's own AWS configuration is about their real account.
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    defaultsMode: 'legacy',
    retryMode: 'standard',
    maxAttempts: 3,
    accountIdEndpointMode: 'disabled',
    authSchemePreference: [],
    userAgentAppId: 'embedded',
    ignoreConfiguredEndpointUrls: true,
    useQueueUrlAsEndpoint: false,
  };
  return { options, close: () => closeServer(server) };
}
