name: Newest DSH

# The tests pin one DSH. This shows within a day when a new release no longer works with the plugin,
# or can no longer host agents.
on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  self-test:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          check-latest: true
          cache: npm
      - run: npm ci
      - name: Install bubblewrap, and let DSH's sandbox make namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm install --global @deepseek-ai/dsh@latest
      - run: node bin/dsh-fusion.mjs setup --yes --tunnel none --no-service --no-self-test
      - name: Run the self-test
        run: node bin/dsh-fusion.mjs doctor --dsh | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Run the barrier check
        if: ${{ !cancelled() }}
        run: node bin/dsh-fusion.mjs doctor --agents | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Run an agent and a follow-up
        if: ${{ !cancelled() }}
        run: npm run --silent try-agent | tee -a "$GITHUB_STEP_SUMMARY"
