/// <reference path="./dynalite.d.ts" />
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CreateTableCommand,
  DescribeTableCommand,
  DynamoDBClient,
  ResourceInUseException,
} from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import db from 'dynalite/db/index.js';
import { TABLE_NAME } from './template.ts';
import type { Wiring } from './wiring.ts';

// dynalite ends each query with the iterator's `return`, which Level calls `close`. Without this every query
// would keep an iterator and a snapshot of the database for good. It is required, so that a bundle patches dynalite's copy.
const { AbstractValueIterator }: typeof import('abstract-level') = createRequire(import.meta.url)('abstract-level');
Object.assign(AbstractValueIterator.prototype, { return: AbstractValueIterator.prototype.close });

export const openTable = (path: string) => dynalite({ path, createTableMs: 0 });

/** False means that a host died while it made the table, which is therefore empty and will never be usable. */
export async function ensureTable(aws: object, table: Wiring['table']): Promise<boolean> {
  const client = new DynamoDBClient(aws);
  const isReady = async () =>
    (await client.send(new DescribeTableCommand({ TableName: TABLE_NAME }))).Table?.TableStatus === 'ACTIVE';
  try {
    await client.send(new CreateTableCommand({ ...table, TableName: TABLE_NAME, BillingMode: 'PAY_PER_REQUEST' }));
  } catch (error) {
    if (error instanceof ResourceInUseException) return isReady();
    throw error;
  }
  while (!(await isReady())) await sleep(5);
  return true;
}

export const discardTable = (path: string): void => rmSync(path, { recursive: true });

/** What AWS would bill at most: each index that holds the item counts as if the item had moved in it. */
export function writeUnitsOf(item: Record<string, unknown>, table: Wiring['table']): number {
  const units = Math.ceil(db.itemSize(item) / 1024);
  return (table.GlobalSecondaryIndexes ?? [])
    .filter(({ KeySchema }) => KeySchema.every(({ AttributeName }) => AttributeName in item))
    .reduce((sum, { Projection }) => sum + 2 * (Projection.ProjectionType === 'ALL' ? units : 1), units);
}
