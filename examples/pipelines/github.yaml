# Copy to .github/workflows/platform.yaml.
# The environments read-only, infra-test and production each
# have their own KUBECONFIG_TEXT and SOPS_AGE_KEY. Restrict production to main, and give it required
# reviewers: without them, nothing waits for an approval. docs/reference/branches.md says who should get which secrets.
# Give read-only an UPDATE_TOKEN too, which may write contents and pull requests, and nothing to main.
name: platform

on:
  push:
    branches: ["**"]
  pull_request:
  delete:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch: # on main, this makes a new plan in place of one that is out of date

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
    environment: ${{ (github.event_name == 'pull_request' || github.event_name == 'schedule') && 'read-only' || 'infra-test' }}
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
        name: Save the plan, and show it in the job summary
        if: github.event_name == 'pull_request'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: |
          keelson diff --no-exec --out plan.json
          keelson show plan.json --output html > plan.html
      - id: keep
        if: github.event_name == 'pull_request'
        uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json, overwrite: true}
      - id: keep-report
        if: github.event_name == 'pull_request'
        uses: actions/upload-artifact@v4
        with: {name: report, path: plan.html, overwrite: true}

      - id: apply
        name: Apply a branch to infra-test
        if: github.event_name == 'push' && github.ref_name != 'main'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson apply

      - id: test
        name: Apply main to infra-test, which needs no approval
        if: (github.event_name == 'push' || github.event_name == 'workflow_dispatch') && github.ref_name == 'main'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson apply --env infra-test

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

  # This also runs after a failure in infra-test, since apply itself decides what that holds back.
  review:
    needs: clusters
    if: >-
      !cancelled() && github.ref_name == 'main' &&
      (github.event_name == 'push' || github.event_name == 'workflow_dispatch')
    runs-on: ubuntu-latest
    environment: read-only
    permissions: {contents: read, actions: read, pull-requests: read}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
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

      - id: review
        name: Fetch the pull request's plan, or make one if there was no pull request, and show it
        env:
          GH_TOKEN: ${{ github.token }}
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[0].head.sha // empty')
          if [ -n "$head" ] && [ "$GITHUB_EVENT_NAME" = push ]; then
            run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$head" --status success \
              --json databaseId --jq '.[0].databaseId // empty')
            gh run download "${run:?the pull request has no plan, so run this workflow by hand}" --name plan
            keelson show plan.json --output markdown >> "$GITHUB_STEP_SUMMARY"
          else
            keelson diff --out plan.json
          fi
      - id: hand-over
        uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json, overwrite: true}

  production:
    needs: review
    if: ${{ !cancelled() && needs.review.result == 'success' }}
    runs-on: ubuntu-latest
    environment: production # the job waits here for a required reviewer
    concurrency: {group: production, cancel-in-progress: false}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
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

      - id: receive
        uses: actions/download-artifact@v4
        with: {name: plan}
      - id: promote
        name: Apply the approved plan to every environment in turn
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson apply --plan plan.json

  # A chart that cannot be checked or updated fails this job, but only after the others have been proposed.
  update:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    environment: read-only
    steps:
      - uses: actions/checkout@v5
        with:
          token: ${{ secrets.UPDATE_TOKEN }} # a push with the job's own token would start no workflow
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

      - id: update
        name: Open a pull request with newer charts
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
          GH_TOKEN: ${{ secrets.UPDATE_TOKEN }}
        run: |
          if [ -n "$(git ls-remote --heads origin refs/heads/chart-updates)" ]; then
            echo "The branch chart-updates is still there. Merge it or not, and delete it, to get the next update."
            keelson outdated --no-exec
            exit
          fi
          status=0
          keelson outdated --no-exec --update minor --output markdown > update.md || status=$?
          if ! git diff --quiet; then
            git -c user.name=Keelson -c user.email=keelson@example.org commit --all --message "Update charts"
            git push origin HEAD:refs/heads/chart-updates
            gh pr create --base main --head chart-updates --title "Update charts" --body-file update.md
          fi
          exit "$status"
