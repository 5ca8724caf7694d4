import { z } from 'zod';

const strings = z.record(z.string(), z.string()).default({});

/** The HTTP API's payload format 2.0, with the body decoded. */
export const HttpEvent = z
  .object({
    routeKey: z.string(),
    headers: strings,
    pathParameters: strings,
    queryStringParameters: strings,
    body: z.string().default(''),
    isBase64Encoded: z.boolean().default(false),
    requestContext: z.object({ authorizer: z.object({ iam: z.object({ userArn: z.string() }) }).optional() }),
  })
  .transform((event) => ({
    ...event,
    body: event.isBase64Encoded ? Buffer.from(event.body, 'base64').toString() : event.body,
  }));

export const httpResponse = (statusCode: number, body: unknown, headers?: Record<string, string>) => ({
  statusCode,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});
