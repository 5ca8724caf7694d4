type Props = { repo: string; repos: string[]; onChange(repo: string): void };

/** An empty `repo` stands for all. The chosen one is offered even if the inbox has no row of it. */
export const RepoSelect = ({ repo, repos, onChange }: Props) => (
  <select aria-label="Repository" value={repo} onChange={({ target }) => onChange(target.value)}>
    <option value="">Every repository</option>
    {[...new Set([...repos, repo].filter(Boolean))].map((name) => (
      <option key={name}>{name}</option>
    ))}
  </select>
);
