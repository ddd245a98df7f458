alertmanager:
  smtpPassword: ENC[AES256_GCM,data:3SEmfFnG4JhWPAEajDUa8dWl9FSR8r4n,iv:JWQgjE9hxa2hXeK8dRcInO11Qq9McY0AdrqxTksyQlY=,tag:Ryd6KZiI2+xGpBZEhzXD8A==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:VBkcjmSnW7O+gjiL4q1sEtWgRItr5XS2,iv:pKmZRBgXgHAlPvsM8hpgO0uZZR/YOqbwnT7z+9DD6l4=,tag:deGo6czGoUeXKR9WGu1RLw==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:71EWHVmvHwQ+BoemFC/7L0EShXPvs7PAk2sq9jwsXXyNi7sjdUOz9yj2u+4HUZzx78bmdvnxVCJMCaWS,iv:p1wg01Db8GIfHNXSntsEWd/Qb972d4s05Ab54oGiSJo=,tag:v0JEVf6xz/al18Z+WgWIJw==,type:str]
  gitToken: ENC[AES256_GCM,data:CPDhKE9s5gg1Qnk4/uUfqlbeqWK8Byfw,iv:RT8YPHXMbyWaPy/zJqwOHQv1MAfS8XlCKwxwWUGG+9s=,tag:gMrgpXsMJqgKfqEnK74UdQ==,type:str]
  edgeToken: ENC[AES256_GCM,data:wdl60RCUcJw8OmXzjDT3ageBzXOrafEpZij59M7f8Bk=,iv:Oyjd6q1eYKWvycNMi3+jt0Uj134qil+LTy/6gqvUf/w=,tag:2W9Bt3e+3SrJK+ZFJMT/XQ==,type:str]
grafana:
  adminPassword: ENC[AES256_GCM,data:LBtud2K2POj50CxKzMrV+17j8IfR2XKQ,iv:lZwYT08cBJWRBlo4sGxxWm4bSN9EdgSlwQyPVl+oDd0=,tag:XoNl2WpoLU5IBbcCKxnfXA==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBaMlZ5MnZWK1k5aXRLZysx
        QzgwblpYeWFRM3NQM1BrN0NlZ0Z3a0xvM2lBCmpkeWYvdzIxVG42U2ttRFlGblJm
        NWRxajlkNlJadHBQQ0YxRjRnUUdmNW8KLS0tIGNEdDRrc21wR0duREZ5U25wSCtk
        T0g4MklCVG9pWTJzWlJ0cldCUm5ad1UK7WUZRMyR/tPBIFvwnUV6QTBoJLEZyRvo
        pDz+8jgBfcBYajQFjarA3nLw4xwmcRLT+x2j1WGbF2t5M4ycw5VN1w==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T08:37:05Z"
  mac: ENC[AES256_GCM,data:xMEiHHvJizDldzvUXuddXl64AdbFNTyVS5MwKmEsbIvsjU2u2RUW9MOTMmFwqC2rKgqqmImFJ2ViJYzYVoVca+xejo8xOF23FO0uEOewux2b9E1XEh6Pa0c87T41mUqCAzN7UJesWKw4l6W6wbQS9Gd9fHQbZ7JEPoFNKfliqJU=,iv:hfHFxRAEISYwQ1wAOGt2EhvTZs0BI6WzZW7dsKZoSQA=,tag:S6rAmtEY9ggcsYWW0I5fCg==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
