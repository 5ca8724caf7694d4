import { Agent, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { socketPathOf } from './folder.ts';
import type { Counts } from './options.ts';
import { closeServer, listenOnSocket, sendJson } from './serving.ts';
import { discardTable, ensureTable, openTable, writeUnitsOf } from './table.ts';
import { REGION } from './template.ts';
import type { Wiring } from './wiring.ts';

/** A refusal, which the SDK turns into the exception of that name. */
export class AwsError extends Error {
  constructor(
    override readonly name: string,
    message: string,
  ) {
    super(message);
  }
}

interface AwsParts {
  folder: string;
  table: Wiring['table'];
  counts: Counts;
  sqs: RequestListener;
  /** The calls that no engine answers, by the name of the action. */
  actions: Record<string, (input: unknown) => object>;
}

const MOST_CONNECTIONS = 64;

/** One private socket for every AWS service, and the options that point an SDK client at it. */
export async function startAws(
  parts: AwsParts,
): Promise<{ options: object; socketPath: string; close(): Promise<void> }> {
  const { folder, table, counts, sqs, actions } = parts;
  const tablePath = join(folder, 'table');
  // dynalite closes its database only through its own server, so that one does the listening.
  const server = openTable(tablePath);
  const [dynamodb] = server.listeners('request');

  async function route(request: IncomingMessage, response: ServerResponse) {
    const [service = '', action = ''] = String(request.headers['x-amz-target']).split('.');
    if (service === 'AmazonSQS') return sqs(request, response);

    const body = await buffer(request);
    if (!service.startsWith('DynamoDB')) {
      const act = actions[action];
      if (!act) throw new AwsError('UnknownOperationException', `The embedded host has no ${service}.${action}.`);
      return sendJson(response, 200, act(JSON.parse(body.toString())));
    }
    if (action === 'GetItem' || action === 'Query') counts.reads++;
    if (action === 'DeleteItem') counts.writeUnits++;
    if (action === 'PutItem') counts.writeUnits += writeUnitsOf(JSON.parse(body.toString()).Item, table);
    // dynalite throws when a caller hangs up in mid-request, so it only ever sees whole ones.
    const { method, url, headers } = request;
    dynamodb?.(Object.assign(Readable.from([body]), { method, url, headers }), response);
  }

  server
    .removeAllListeners('request')
    .on('request', (request, response) =>
      route(request, response).catch(({ name, message }) => sendJson(response, 400, { __type: name, message })),
    );
  // A connection that the server dropped just as a client reused it would make a write's result unclear.
  server.keepAliveTimeout = 0;
  const socketPath = socketPathOf(folder, 'aws');
  await listenOnSocket(server, socketPath);

  const socket: object = { socketPath };
  const httpAgent = new Agent({ ...socket, keepAlive: true, maxSockets: MOST_CONNECTIONS });
  const options = {
    endpoint: 'http://localhost',
    region: REGION,
    credentials: { accessKeyId: 'embedded', secretAccessKey: 'embedded' },
    // The user's own AWS configuration is about their real account.
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    defaultsMode: 'legacy',
    useQueueUrlAsEndpoint: false,
    requestHandler: { httpAgent, socketAcquisitionWarningTimeout: 60_000 },
  };
  const close = () => {
    httpAgent.destroy();
    return closeServer(server);
  };

  const usable = await ensureTable(options, table).catch(async (error) => {
    await close();
    throw error;
  });
  if (usable) return { options, socketPath, close };
  await close();
  discardTable(tablePath);
  return startAws(parts);
}
