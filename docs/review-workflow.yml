# Save as .github/workflows/jules-review.yml. Set the two values marked EDIT, and the secret JULES_API_KEY.
name: Jules review

# With pull_request_target the workflow comes from the default branch, so a pull request cannot rewrite it.
# Never add a step that checks out the pull request: it would run with the secrets.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, ready_for_review, edited]

permissions:
  contents: read
  pull-requests: write
  security-events: read
  statuses: write

jobs:
  review:
    # No fork, no draft, no stranger, and of the edits only a change of base.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && !github.event.pull_request.draft
      && (github.event.pull_request.user.type == 'Bot'
      || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.pull_request.author_association))
      && (github.event.action != 'edited' || github.event.changes.base)
    # On the job, so that a skipped run cancels nothing.
    concurrency:
      group: jules-review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - name: Fetch jules-agent
        uses: actions/checkout@v5
        with:
          repository: YOUR-ORG/jules-agent # EDIT: where you keep jules-agent
          ref: main # EDIT: pin a commit
          path: jules-agent
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build it
        run: npm ci
        working-directory: jules-agent
      - name: Review
        env:
          JULES_API_KEY: ${{ secrets.JULES_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
        # A cancel signals only the step's own process. `exec` makes that the CLI, which then archives its sessions.
        run: |
          echo "owned_repositories = ['$GITHUB_REPOSITORY']" > review.toml
          exec node jules-agent/dist/cli/main.js review --repo "$GITHUB_REPOSITORY" --pr "$PR" --wait --config review.toml
