import type { AgentView, QuotaView } from '../../../../shared/api/quota-view.ts';
import { inDollars } from '../../../../shared/base/money.ts';
import { describeLimit, describeRunning, describeSpend } from '../../../describe/spending.ts';
import { Prose } from '../parts/text.tsx';
import { At } from '../parts/time.tsx';

export const budgetTitle = ({ budget }: QuotaView) =>
  `${inDollars(budget.left_usd)} of ${inDollars(budget.daily_budget_usd)} left`;

export const BudgetFacts = ({ quota: { budget } }: { quota: QuotaView }) => (
  <>
    <span className="legend working">{describeSpend(budget)} spent in the last 24 hours</span>
    <span className="legend needs_you">{inDollars(budget.reserved_usd)} reserved by jobs that are running</span>
    {budget.next_free_at && (
      <span>
        The first of it comes back <At time={budget.next_free_at} />
      </span>
    )}
  </>
);

export const Budget = ({ quota: { budget, agents } }: { quota: QuotaView }) => (
  <div className="stack">
    <div className="gauge" aria-hidden="true">
      <span className="working" style={{ flexGrow: 100 * budget.spent_usd }} />
      <span className="needs_you" style={{ flexGrow: 100 * budget.reserved_usd }} />
      <span style={{ flexGrow: 100 * budget.left_usd }} />
    </div>
    {agents.length > 0 && (
      <table className="card">
        <thead>
          <tr>
            <th>Agent</th>
            <th>Spent</th>
            <th>Jobs</th>
            <th>Running</th>
          </tr>
        </thead>
        <tbody>
          {agents.map((agent) => (
            <AgentRow key={agent.name} agent={agent} />
          ))}
        </tbody>
      </table>
    )}
  </div>
);

const AgentRow = ({ agent, agent: { limit } }: { agent: AgentView }) => (
  <tr>
    <td>
      <strong>{agent.name}</strong>
      {limit && (
        <div className="facts">
          <span>
            {describeLimit(limit)} <At time={limit.tried_again_at} />
          </span>
          <Prose text={limit.reason} />
        </div>
      )}
    </td>
    <td>{describeSpend(agent)}</td>
    <td>{agent.jobs}</td>
    <td>{describeRunning(agent)}</td>
  </tr>
);
