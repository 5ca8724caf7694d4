import packageJson from '../package.json' with { type: 'json' };
import { errorReply, handleRequest } from '../shared/api/handle-request.ts';
import { API_VERSION } from '../shared/api/routes.ts';
import { HttpEvent, httpResponse } from './support/http.ts';
import { lambda } from './support/lambda.ts';

const VERSIONS = { 'x-jules-agent-api': String(API_VERSION), 'x-jules-agent-version': packageJson.version };

export const handler = lambda(HttpEvent, async (services, event) => {
  const arn = event.requestContext.authorizer?.iam.userArn;
  const request = {
    route: event.routeKey,
    params: event.pathParameters,
    query: event.queryStringParameters,
    body: event.body,
    apiVersion: event.headers['x-jules-agent-api'],
    agents: event.headers['x-jules-agent-agents'],
  };
  const { status, body } = arn
    ? await handleRequest(services, { ...request, arn })
    : errorReply(403, 'forbidden', 'The request is not signed.');
  return httpResponse(status, body, VERSIONS);
});
