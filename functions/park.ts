import { z } from 'zod';
import { park } from '../shared/worker/run-step.ts';
import { Assignment, lambda } from './support/lambda.ts';

const Parking = z.object({ token: z.string(), progress: Assignment.extend({ wakeSeq: z.int() }) });

export const handler = lambda(Parking, (services, { token, progress }) => park(services, token, progress));
