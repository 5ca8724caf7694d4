import { toolLane } from '../shared/review/lanes/tool.ts';
import { laneStep } from '../shared/review/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, laneStep('lane-tool', toolLane));
