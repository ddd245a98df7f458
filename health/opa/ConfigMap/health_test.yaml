tests:
  - inputPath: testdata/unrelated.yaml
    healthStatus:
      status: Healthy
      message: ''
  - inputPath: testdata/unlabelled-with-leftover-error.yaml
    healthStatus:
      status: Healthy
      message: ''
  - inputPath: testdata/other-label-value.yaml
    healthStatus:
      status: Healthy
      message: ''
  - inputPath: testdata/policy-not-processed.yaml
    healthStatus:
      status: Progressing
      message: Waiting for kube-mgmt to load the policy
  - inputPath: testdata/policy-empty-annotation.yaml
    healthStatus:
      status: Progressing
      message: Waiting for kube-mgmt to load the policy
  - inputPath: testdata/policy-ok.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the policy
  - inputPath: testdata/policy-ok-spaced.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the policy
  - inputPath: testdata/policy-retrying.yaml
    healthStatus:
      status: Progressing
      message: 'kube-mgmt is retrying: {"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
  - inputPath: testdata/policy-error.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
  - inputPath: testdata/policy-error-unreadable-retries.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
  - inputPath: testdata/data-not-processed.yaml
    healthStatus:
      status: Progressing
      message: Waiting for kube-mgmt to load the data
  - inputPath: testdata/data-ok.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the data
  - inputPath: testdata/data-error.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"users.json is not JSON"}}'
  - inputPath: testdata/old-policy-ok.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the policy
  - inputPath: testdata/old-policy-error.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
  - inputPath: testdata/old-data-ok.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the data
  - inputPath: testdata/old-data-error.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"users.json is not JSON"}}'
  - inputPath: testdata/new-ok-beats-old-error.yaml
    healthStatus:
      status: Healthy
      message: OPA loaded the policy
  - inputPath: testdata/new-error-beats-old-ok.yaml
    healthStatus:
      status: Degraded
      message: '{"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
