# A weekly sweep with no server of your own. Copy it to .github/workflows/ in a private repository:
# the registry and the reports describe working exploits.
# Each run starts from the registry that the last run uploaded. Caches would not do: they expire after a week.
name: trustsweep
on:
  schedule: [{cron: "0 6 * * 1"}]
  workflow_dispatch:
concurrency: trustsweep
permissions: {actions: read, contents: read, issues: write}

jobs:
  sweep:
    runs-on: ubuntu-latest
    env:
      TRUSTSWEEP_HOME: ${{ github.workspace }}/../trustsweep-home
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - name: Install trustsweep from the git URL in the repository variable TRUSTSWEEP_GIT_URL
        env: {SOURCE: "${{ vars.TRUSTSWEEP_GIT_URL }}"}
        run: pip install "git+$SOURCE"
      - name: Restore the registry
        run: |
          branch="select(.workflow_run.head_repository_id == .workflow_run.repository_id)"
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=trustsweep-registry" \
            --jq "[.artifacts[] | select(.expired | not) | $branch][0].workflow_run.id // empty")
          if [ -n "$run" ]; then gh run download "$run" --name trustsweep-registry --dir "$TRUSTSWEEP_HOME"; fi
      - name: Sweep (exit 3 means that something could not be measured)
        id: sweep
        run: trustsweep sweep cycle.yaml
      - id: copy
        if: ${{ !cancelled() && steps.sweep.outcome != 'skipped' }}
        run: trustsweep registry copy "$RUNNER_TEMP/registry.db"
      - if: ${{ !cancelled() && steps.copy.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with: {name: trustsweep-registry, path: "${{ runner.temp }}/registry.db", retention-days: 90}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: trustsweep-reports, path: reports}
