import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { openApi } from '../../../shared/api/openapi.ts';
import { resources } from '../../support/template.ts';

const text = `${JSON.stringify(openApi(), null, 2)}\n`;
const { paths } = JSON.parse(text);

test('docs/openapi.json is current; `npm run openapi` writes it', async () => {
  await expect(text).toMatchFileSnapshot('../../../docs/openapi.json');
});

test('it is valid OpenAPI, and every reference resolves', async () => {
  expect(await new Validator().validate(JSON.parse(text))).toEqual({ valid: true });
});

test("it describes exactly the stack's routes, each with its authorisation and the parameters in its path", () => {
  const described = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { security, parameters }]) => {
      for (const [, name] of path.matchAll(/\{(\w+)\}/g))
        expect(parameters).toContainEqual({ $ref: `#/components/parameters/${name}` });
      return `${method.toUpperCase()} ${path} ${security ? 'NONE' : 'AWS_IAM'}`;
    }),
  );
  const deployed = resources('ApiGatewayV2::Route').map((route) => `${route.RouteKey} ${route.AuthorizationType}`);
  expect(described.sort()).toEqual(deployed.sort());
});

test('a field with a default may be left out of a request', () => {
  const { schema } = paths['/v1/repos/{owner}/{name}/runs'].post.requestBody.content['application/json'];
  expect(schema.required).toEqual(['idempotency_key', 'request']);
});
