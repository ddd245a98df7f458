# Copy to .gitlab-ci.yml.
# Add a nightly schedule on the default branch. Give each
# environment its own KUBECONFIG (a file variable) and SOPS_AGE_KEY, and protect production's.
# Scope those of infra-test to infra-test/*, since each branch has an environment of its own.
# Give read-only a PLAN_TOKEN too, with the scope read_api, and a developer's UPDATE_TOKEN with the scopes api and
# write_repository. docs/reference/branches.md says who should get which.
variables:
  GIT_DEPTH: "0" # a branch is compared with its merge base
  KEELSON_VERSION: latest # pin it

default:
  image: golang:1
  before_script:
    - go install "github.com/keelson/keelson/cmd/keelson@$KEELSON_VERSION"
    - apt-get update -qq && apt-get install -qqy jq

validate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - keelson validate --no-exec

diff:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  environment: {name: read-only, action: verify}
  script:
    - git fetch origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/origin/$CI_DEFAULT_BRANCH"
    - keelson diff --no-exec --out plan.json --output markdown > diff.md
    - keelson show plan.json --output html > plan.html
  artifacts: {paths: [diff.md, plan.json, plan.html], expose_as: diff, when: always}

apply:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  environment: {name: infra-test/$CI_COMMIT_REF_SLUG, on_stop: release}
  resource_group: infra-test-$CI_COMMIT_REF_SLUG
  script:
    - git fetch origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/origin/$CI_DEFAULT_BRANCH"
    - keelson apply

# GitLab runs this when the branch is deleted, so there is nothing to check out but the default branch.
release:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  environment: {name: infra-test/$CI_COMMIT_REF_SLUG, action: stop}
  resource_group: infra-test-$CI_COMMIT_REF_SLUG
  variables: {GIT_STRATEGY: none}
  script:
    - cd "$(mktemp -d)"
    - git clone --branch "$CI_DEFAULT_BRANCH" "$CI_REPOSITORY_URL" .
    - keelson claims release --branch "$CI_COMMIT_REF_NAME"
    - keelson apply --env infra-test --branch "$CI_DEFAULT_BRANCH"

# On the default branch, infra-test needs no approval.
test:
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(push|web)$/ && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: infra-test/$CI_COMMIT_REF_SLUG
  resource_group: infra-test-$CI_COMMIT_REF_SLUG
  script:
    - keelson apply --env infra-test

# This fetches the merge request's plan. It makes a new one if there was no merge request, or if someone
# has run the pipeline by hand. It also runs after a failure, since apply itself decides what that holds back.
review:
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(push|web)$/ && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  needs: [test]
  environment: {name: read-only, action: verify}
  script:
    - |
      get() {
        curl --fail --no-progress-meter --location --header "Authorization: Bearer $PLAN_TOKEN" \
          --output "$1" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$2"
      }
    - get requests.json "repository/commits/$CI_COMMIT_SHA/merge_requests"
    - request=$(jq 'map(select(.state == "merged"))[0].iid // empty' requests.json)
    # With merged results pipelines, write merge in place of head.
    - |
      if [ -n "$request" ] && [ "$CI_PIPELINE_SOURCE" = push ]; then
        get plan.json "jobs/artifacts/refs%2Fmerge-requests%2F$request%2Fhead/raw/plan.json?job=diff"
        keelson show plan.json
      else
        keelson diff --out plan.json
      fi
  artifacts: {paths: [plan.json]}

# Starting this job is the approval. On a protected branch, only those who may merge or push can start it.
promote:
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(push|web)$/ && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  needs: [review]
  environment: production
  resource_group: production
  script:
    - keelson apply --plan plan.json

# For an incident: start this job in the default branch's newest pipeline, and give it RELEASE and REASON. TO may name a
# commit or a revision. It needs no key, and has no resource group, so that it does not queue behind a soak.
rollback:
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(push|web)$/ && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  needs: []
  environment: {name: production, action: access}
  variables: {ENVIRONMENT: production}
  script:
    - keelson rollback --env "$ENVIRONMENT" -l "name=${RELEASE:?name the release}" ${TO:+--to="$TO"} --reason "${REASON:?say why}"

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: {name: read-only, action: verify}
  script:
    - keelson diff --detailed-exitcode

# A chart that cannot be checked or updated fails this job, but only after the others have been proposed.
update:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: {name: read-only, action: verify}
  script:
    - |
      if [ -n "$(git ls-remote --heads origin refs/heads/chart-updates)" ]; then
        echo "The branch chart-updates is still there. Merge it or not, and delete it, to get the next update."
        keelson outdated --no-exec
        exit
      fi
      status=0
      keelson outdated --no-exec --update minor --output markdown > update.md || status=$?
      if ! git diff --quiet; then
        git -c user.name=Keelson -c user.email=keelson@example.org commit --all --message "Update charts"
        git -c credential.helper= -c credential.helper='!echo username=keelson; echo "password=$UPDATE_TOKEN"; :' \
          push "$CI_PROJECT_URL.git" HEAD:refs/heads/chart-updates
        jq --null-input --rawfile description update.md --arg target_branch "$CI_DEFAULT_BRANCH" \
          '{$target_branch, source_branch: "chart-updates", title: "Update charts", $description, remove_source_branch: true}' > request.json
        curl --fail --no-progress-meter --header "Authorization: Bearer $UPDATE_TOKEN" --header "Content-Type: application/json" \
          --request POST --upload-file request.json "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests"
      fi
      exit "$status"
