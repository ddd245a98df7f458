# Copy to .github/workflows/rollback.yaml.
# Run it by hand on main in an incident. It needs no SOPS key.
# It has no concurrency group, so that it does not queue behind a soak.
# For Gitea and Forgejo, copy it to their workflows folder, and remove the line "environment: production".
name: rollback

on:
  workflow_dispatch:
    inputs:
      environment: {description: The environment of the state, type: string, default: production}
      release: {description: The name of the release, type: string, required: true}
      to: {description: A commit or a revision. Leave it empty for the last good revision., type: string}
      reason: {description: Why. Whoever meets the hold reads this., type: string, required: true}

permissions:
  contents: read

env:
  KEELSON_VERSION: latest # pin it

jobs:
  rollback:
    runs-on: ubuntu-latest
    environment: production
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

      - id: rollback
        name: Roll back, and hold the release until the change is reverted
        env:
          ENVIRONMENT: ${{ github.event.inputs.environment }}
          RELEASE: ${{ github.event.inputs.release }}
          TO: ${{ github.event.inputs.to }}
          REASON: ${{ github.event.inputs.reason }}
        run: keelson rollback --env "$ENVIRONMENT" -l "name=$RELEASE" ${TO:+--to="$TO"} --reason "$REASON"
