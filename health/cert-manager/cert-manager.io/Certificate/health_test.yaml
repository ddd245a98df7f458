tests:
  - inputPath: testdata/ready.yaml
    healthStatus:
      status: Healthy
      message: The certificate is valid and up to date
  - inputPath: testdata/issued-earlier.yaml
    healthStatus:
      status: Healthy
      message: The certificate is valid and up to date
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Ready condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/not-yet-issuing.yaml
    healthStatus:
      status: Progressing
      message: the Secret does not exist
  - inputPath: testdata/issuing.yaml
    healthStatus:
      status: Progressing
      message: Issuing is True (DoesNotExist)
  - inputPath: testdata/renewing.yaml
    healthStatus:
      status: Progressing
      message: Issuing is True (Renewing)
  - inputPath: testdata/issue-failed.yaml
    healthStatus:
      status: Degraded
      message: the order for www.example.org failed
  - inputPath: testdata/ready-but-renewal-failed.yaml
    healthStatus:
      status: Degraded
      message: the order for www.example.org failed
  - inputPath: testdata/stale-failure.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/expired.yaml
    healthStatus:
      status: Degraded
      message: the certificate has expired
