import { Duration } from 'aws-cdk-lib';
import { AlarmStatusWidget, Dashboard, GraphWidget, LogQueryWidget, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { METRIC_NAMESPACE, type Metric as MetricName } from '../shared/runtime.ts';
import type { Alarms } from './alarms.ts';
import type { Workers } from './workers.ts';

interface Watched {
  tableName: string;
  alarms: Alarms;
  workers: Workers;
  logs: ILogGroup;
}

const count = (metricName: MetricName, tableName: string) =>
  new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap: { Table: tableName }, statistic: 'Sum' });

/** Alarms on the counts that the functions write to the log. */
export function watchCounts({ tableName, alarms }: Watched): void {
  alarms.add('OverdueWork', 'Tasks or reviews keep missing their next check.', count('OverdueWork', tableName), 2);
  alarms.add('RefusedKeys', 'An outside service refused its key.', count('RefusedKeys', tableName));
}

export function addDashboard(scope: Construct, { tableName, alarms, workers, logs }: Watched): void {
  const graph = (title: string, left: Metric[]) =>
    new GraphWidget({ title, left, width: 8, period: Duration.hours(1) });
  const counts = (...names: MetricName[]) => names.map((name) => count(name, tableName));
  new Dashboard(scope, 'Dashboard', {
    defaultInterval: Duration.days(7),
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms: alarms.all, width: 24 })],
      [
        graph('Tasks', counts('TasksMerged', 'TasksFailed', 'TasksNeedingPerson')),
        graph('Executions started', [
          workers.task.metricStarted({ label: 'Tasks' }),
          workers.review.metricStarted({ label: 'Reviews' }),
        ]),
        graph('Trouble', counts('OverdueWork', 'RefusedKeys')),
      ],
      [
        new LogQueryWidget({
          title: 'Latest errors',
          logGroupNames: [logs.logGroupName],
          queryLines: ['fields @timestamp, @message', 'filter @message like /(?i)"error"/', 'sort @timestamp desc'],
          width: 24,
        }),
      ],
    ],
  });
}
