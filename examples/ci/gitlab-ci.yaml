# Checks a plan on each merge request, rolls it out on merge, and looks for drift in a scheduled pipeline.
# Copy it to .gitlab-ci.yml.
#
# Variables:      TAINTCTL_GIT_URL and TAINTCTL_COMMIT say which taintctl to build.
# File variables: KUBECONFIG_CHECK has the roles of "taintctl rbac --read-only", and
#                 KUBECONFIG_ROLLOUT, which is protected, has those of "taintctl rbac".
variables:
  PLAN: plans/reserve-batch.yaml

default:
  image: golang:1.26
  before_script:
    - git clone "$TAINTCTL_GIT_URL" /tmp/taintctl
    - git -C /tmp/taintctl checkout "$TAINTCTL_COMMIT"
    - go -C /tmp/taintctl install ./cmd/taintctl

check:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [plans/reserve-batch.yaml]
  script:
    # A blocked plan exits 3, which fails the job.
    - taintctl check "$PLAN" --kubeconfig "$KUBECONFIG_CHECK"

rollout:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      changes: [plans/reserve-batch.yaml]
  environment: production
  # A later merge waits for this rollout, and does not cancel it.
  resource_group: taints
  interruptible: false
  timeout: 4h
  script:
    - taintctl rollout "$PLAN" --kubeconfig "$KUBECONFIG_ROLLOUT" --yes

audit:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    # Drift, or any other finding, exits 3. --ignore leaves out those that you accept.
    - taintctl audit --plans plans --fail-on warning --kubeconfig "$KUBECONFIG_CHECK"
