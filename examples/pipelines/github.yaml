# Copy to .github/workflows/platform.yaml, or to .gitea/workflows/ or .forgejo/workflows/.
# docs/branches.md says which secrets it needs, and who should get them.
name: platform

on:
  push:
    branches: ["**"]
  pull_request:
  delete:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  KEELSON_VERSION: latest # pin it

jobs:
  # It has no secrets, so it runs for forks too.
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "github.com/keelson/keelson/cmd/keelson@$KEELSON_VERSION"
      - id: validate
        run: keelson validate --no-exec

  clusters:
    if: >-
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository) &&
      (github.event_name != 'delete' || github.event.ref_type == 'branch')
    runs-on: ubuntu-latest
    # Each of these three has its own KUBECONFIG_TEXT and SOPS_AGE_KEY. Restrict production to main.
    environment: >-
      ${{ (github.event_name == 'pull_request' || github.event_name == 'schedule') && 'read-only' ||
      (github.event_name == 'push' && github.ref_name == 'main') && 'production' || 'infra-test' }}
    # A branch's pushes are applied in order, and none is cut off halfway.
    concurrency:
      group: platform-${{ github.event_name }}-${{ github.event.ref || github.ref }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0} # a branch is compared with its merge base
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "github.com/keelson/keelson/cmd/keelson@$KEELSON_VERSION"
      - name: Log in to the clusters
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_TEXT }}
        run: |
          umask 077
          printf '%s' "$KUBECONFIG_TEXT" > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - id: diff
        name: Show the change in the job summary
        if: github.event_name == 'pull_request'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson diff --no-exec

      - id: apply
        name: Apply to infra-test or, on main, to every environment in turn
        if: github.event_name == 'push'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson apply

      # This event checks out main.
      - id: release
        name: Give back what a deleted branch had claimed
        if: github.event_name == 'delete'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
          DELETED: ${{ github.event.ref }}
        run: |
          keelson claims release --branch "$DELETED"
          keelson apply --env infra-test

      - id: drift
        name: Fail if anything has drifted
        if: github.event_name == 'schedule'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson diff --detailed-exitcode
