import { scanLane } from '../shared/review/lanes/scan.ts';
import { laneStep } from '../shared/review/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, laneStep('lane-scan', scanLane));
