# Copy to .gitlab-ci.yml, and add a nightly schedule on the default branch. Give each
# environment its own KUBECONFIG (a file variable) and SOPS_AGE_KEY, and protect production's.
# Scope those of infra-test to infra-test/*, since each branch has an environment of its own.
# docs/branches.md says who should get which.
variables:
  GIT_DEPTH: "0" # a branch is compared with its merge base
  KEELSON_VERSION: latest # pin it

default:
  image: golang:1
  before_script:
    - go install "github.com/keelson/keelson/cmd/keelson@$KEELSON_VERSION"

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
    - keelson diff --no-exec --output markdown > diff.md
  artifacts: {paths: [diff.md], expose_as: diff, when: always}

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

promote:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: production
  script:
    - keelson apply

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: {name: read-only, action: verify}
  script:
    - keelson diff --detailed-exitcode
