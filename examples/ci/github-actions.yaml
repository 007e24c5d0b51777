# Checks a plan on each pull request, rolls it out on merge, and looks for drift each morning.
# Copy it to .github/workflows/.
#
# Variables: TAINTCTL_GIT_URL and TAINTCTL_COMMIT say which taintctl to build.
# Secrets:   KUBECONFIG_CHECK has the roles of "taintctl rbac --read-only", and KUBECONFIG_ROLLOUT,
#            which belongs to the environment "production", has those of "taintctl rbac".
name: taints

on:
  pull_request:
    paths: [plans/reserve-batch.yaml]
  push:
    branches: [main]
    paths: [plans/reserve-batch.yaml]
  schedule:
    - cron: "17 6 * * *"

permissions:
  contents: read

env:
  PLAN: plans/reserve-batch.yaml
  TAINTCTL_GIT_URL: ${{ vars.TAINTCTL_GIT_URL }}
  TAINTCTL_COMMIT: ${{ vars.TAINTCTL_COMMIT }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - name: Install taintctl
        run: |
          git clone "$TAINTCTL_GIT_URL" "$RUNNER_TEMP/taintctl"
          git -C "$RUNNER_TEMP/taintctl" checkout "$TAINTCTL_COMMIT"
          go -C "$RUNNER_TEMP/taintctl" install ./cmd/taintctl
      - name: Check the plan
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG_CHECK }}
        # A blocked plan exits 3, which fails the job. The findings are on the job's summary page.
        run: |
          (umask 077 && printenv CREDENTIALS > "$RUNNER_TEMP/kubeconfig")
          taintctl check "$PLAN" --kubeconfig "$RUNNER_TEMP/kubeconfig" -o markdown >> "$GITHUB_STEP_SUMMARY"

  rollout:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    # A later merge waits for this rollout, and does not cancel it.
    concurrency: {group: taints, cancel-in-progress: false}
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - name: Install taintctl
        run: |
          git clone "$TAINTCTL_GIT_URL" "$RUNNER_TEMP/taintctl"
          git -C "$RUNNER_TEMP/taintctl" checkout "$TAINTCTL_COMMIT"
          go -C "$RUNNER_TEMP/taintctl" install ./cmd/taintctl
      - name: Roll out
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG_ROLLOUT }}
        # With exec, the signal of a cancelled job reaches taintctl and not the shell.
        run: |
          (umask 077 && printenv CREDENTIALS > "$RUNNER_TEMP/kubeconfig")
          exec taintctl rollout "$PLAN" --kubeconfig "$RUNNER_TEMP/kubeconfig" --yes

  audit:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - name: Install taintctl
        run: |
          git clone "$TAINTCTL_GIT_URL" "$RUNNER_TEMP/taintctl"
          git -C "$RUNNER_TEMP/taintctl" checkout "$TAINTCTL_COMMIT"
          go -C "$RUNNER_TEMP/taintctl" install ./cmd/taintctl
      - name: Compare the nodes with the plans
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG_CHECK }}
        # Drift, or any other finding, exits 3. --ignore leaves out those that you accept.
        run: |
          (umask 077 && printenv CREDENTIALS > "$RUNNER_TEMP/kubeconfig")
          taintctl audit --plans plans --fail-on warning --kubeconfig "$RUNNER_TEMP/kubeconfig" -o markdown >> "$GITHUB_STEP_SUMMARY"
