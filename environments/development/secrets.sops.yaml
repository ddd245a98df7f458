alertmanager:
  smtpPassword: ENC[AES256_GCM,data:0nvkm8gHoqSgfp3vbn+z/L8X5vWncFb3,iv:pi4Q81LGqT/217M5LBoC1CTa9tX6yAQ/eBhdCMgCO8M=,tag:2Mfj3tccL762KDaytxUhtw==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:j32NAuA1OBANLunl6N03kRMhJU6aBgdf,iv:EdJM67PO/yOWbLMmssN4S8XOO85nyvx1EGNBZ6rf7JA=,tag:TV08uvPXZlo3giBUsRA1Og==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:jqzCPmMdZcBlTW6qOnkA/1H/MPWMn0SOC1i/ak61HjMPfQ8oj9BCUmea0OE/bj9/fOPeMdYw2hM20kfg,iv:xxpdUdRRetAmY7OcVdtcWsmXoIs/2bQ3i2kbAI/vEqY=,tag:J9ZNT0SaemMEIf8vYMYeJg==,type:str]
  gitToken: ENC[AES256_GCM,data:UPHDSiAwrWay0ni/xIU9VSA7NJgJgJ9U,iv:HJTf37/skUuGm0zd/nc6poeAHBgw+wzkjoEqj7yxg/s=,tag:4pjIBwAgtwcr07vlITNG9g==,type:str]
grafana:
  adminPassword: ENC[AES256_GCM,data:bMDOWyOpk2PYLiykvAAoZ6RzrLouzbCq,iv:SfEks4hzea+G5Cbr8LO2UTebtMOsyquhusWtBnuq03U=,tag://l2GRdslZYbuH72B52sPg==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBSKzE4Mm9oZGJCUW10Yy92
        ZEZYL3RQSWxPQTBNWEYxTXZlMVRUVXpJVFc4CkF5ZFliL24vTlNZaTlkUlMrZG9S
        S3YvV1BHM2JsOWswbExqR2V6clE1QW8KLS0tIExpKzMreXJOVmw1SUtkR2NFb0Vs
        YklNSWpaWEhyMW1jVUFUaXlQMDFpR2cKz1cscYC31LLqOCkI0LDgm4SXG9+VD+RD
        +wQ+ToZeyTGlTT3/Fk/cEWJitoYe9QcmjeowBi619AZjrArVK10Hdw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T06:53:12Z"
  mac: ENC[AES256_GCM,data:so0Mn3eLUCvpXwzvRBxaokN7yGDt2FOE1wUNagzFuZQE/ptntIMJr8Wi6PHsVbzweQ1ru03fzs0rdGxwueTow3Pv1dHTyMXFsrGidf5dENgQco5H21VUIoPSQ2JaeyXxfd931GLpiXHvDhnrw29bZT8Tj4cJ0JR0/uBdfXiFYEE=,iv:q/CDMPaf7xqEEM9vmg6JzVJd8g6h2yqjLJawVdOx+pk=,tag:uOOKTJm+pTcwVlVM1SuluA==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
