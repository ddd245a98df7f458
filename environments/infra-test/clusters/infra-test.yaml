domain: infra-test.example.org
