# Copy to .gitea/workflows/platform.yaml, or to .forgejo/workflows/.
# It needs the secrets KUBECONFIG_TEXT and SOPS_AGE_KEY, PLAN_TOKEN with the scope write:package,
# UPDATE_TOKEN with write:repository, and a runner with curl and jq.
#
# A job cannot wait for an approval here. So plans are kept in the package registry, and someone approves
# one by running this workflow on main with the plan's ID. docs/reference/branches.md says what that does not protect.
name: platform

on:
  push:
    branches: ["**"]
  pull_request:
  delete:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      plan:
        description: The ID of the plan to apply. Leave it empty to make a new plan.
        type: string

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
        name: Show the plan, and keep it under its ID
        if: github.event_name == 'pull_request' || github.event_name == 'workflow_dispatch' && !github.event.inputs.plan
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
          PLAN_TOKEN: ${{ secrets.PLAN_TOKEN }}
        run: |
          keelson diff --no-exec --out plan.json
          plan=$(jq -r .id plan.json)
          curl --fail --no-progress-meter --header "Authorization: token $PLAN_TOKEN" --upload-file plan.json \
            "$GITHUB_SERVER_URL/api/packages/$GITHUB_REPOSITORY_OWNER/generic/keelson-plan/$plan/plan.json"
          echo "To approve it, run this workflow on main with the plan $plan"

      - id: apply
        name: Apply to infra-test
        if: github.event_name == 'push'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
        run: keelson apply --env infra-test

      - id: promote
        name: Apply the approved plan to every environment in turn
        if: github.event_name == 'workflow_dispatch' && github.event.inputs.plan && github.ref_name == 'main'
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
          PLAN_TOKEN: ${{ secrets.PLAN_TOKEN }}
          PLAN: ${{ github.event.inputs.plan }}
        run: |
          curl --fail --no-progress-meter --location --header "Authorization: token $PLAN_TOKEN" --output plan.json \
            "$GITHUB_SERVER_URL/api/packages/$GITHUB_REPOSITORY_OWNER/generic/keelson-plan/$PLAN/plan.json"
          keelson apply --plan plan.json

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

  # A chart that cannot be checked or updated fails this job, but only after the others have been proposed.
  update:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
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
          UPDATE_TOKEN: ${{ secrets.UPDATE_TOKEN }}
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
            jq --null-input --rawfile body update.md '{base: "main", head: "chart-updates", title: "Update charts", $body}' > request.json
            curl --fail --no-progress-meter --header "Authorization: token $UPDATE_TOKEN" --header "Content-Type: application/json" \
              --request POST --upload-file request.json "$GITHUB_SERVER_URL/api/v1/repos/$GITHUB_REPOSITORY/pulls"
          fi
          exit "$status"
