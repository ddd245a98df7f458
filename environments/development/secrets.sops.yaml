alertmanager:
  smtpPassword: ENC[AES256_GCM,data:0nvkm8gHoqSgfp3vbn+z/L8X5vWncFb3,iv:pi4Q81LGqT/217M5LBoC1CTa9tX6yAQ/eBhdCMgCO8M=,tag:2Mfj3tccL762KDaytxUhtw==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:j32NAuA1OBANLunl6N03kRMhJU6aBgdf,iv:EdJM67PO/yOWbLMmssN4S8XOO85nyvx1EGNBZ6rf7JA=,tag:TV08uvPXZlo3giBUsRA1Og==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:jqzCPmMdZcBlTW6qOnkA/1H/MPWMn0SOC1i/ak61HjMPfQ8oj9BCUmea0OE/bj9/fOPeMdYw2hM20kfg,iv:xxpdUdRRetAmY7OcVdtcWsmXoIs/2bQ3i2kbAI/vEqY=,tag:J9ZNT0SaemMEIf8vYMYeJg==,type:str]
  gitToken: ENC[AES256_GCM,data:UPHDSiAwrWay0ni/xIU9VSA7NJgJgJ9U,iv:HJTf37/skUuGm0zd/nc6poeAHBgw+wzkjoEqj7yxg/s=,tag:4pjIBwAgtwcr07vlITNG9g==,type:str]
  edgeToken: ENC[AES256_GCM,data:cvJNCywa3voWy6f9JGVT14+YTKKbE7qUloECGmhhVrw=,iv:FtNdHeQG5fCtTmOzrocZHA8ZnS/1BWscIIe+7SJNabQ=,tag:AVnJbybBndyG/7BwhX7W7A==,type:str]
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
  lastmodified: "2026-12-25T08:37:05Z"
  mac: ENC[AES256_GCM,data:5oDWhCdnEA8OAPMHJuyzArvZ97xcQALN04BtKcMWl6cfniNIaum07WzFlp6PLEdQIjkCZX0NJ3QY9hORubPssXfuJhJ1tun+BaBxRciA0CseEuKbafqpifxwjM4wwBM7qcFe9mk709PvxuQiTREl3K1oMPxfJRSf/DHq40AepH4=,iv:5nG080fJUgqvbl7E5c8Rr5QoiB4siFAu0DEdcL2TDRU=,tag:w2MjN8/2taYOkiNthtj6xQ==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
