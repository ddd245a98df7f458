gitea:
  admin:
    password: ENC[AES256_GCM,data:T37TXmQwts09jY3V9Z+a3mQA6yZxTMOO,iv:M7cIRhRuyPEF0gDSzya+RTFvoXu/PRlYAv+pHgNEDfM=,tag:fk9guK/oGfAA+1yJt0HuBg==,type:str]
  metrics:
    token: ENC[AES256_GCM,data:mbX9jaatgM79fpolpoV1RqN++w+2fwtN,iv:T1kiFCrS5nvNerC4iqf5WyJpwRZeABrDYIFYEp/e1Gw=,tag:BowtW2J4OrhgJ3Z6o4NF8w==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBiZ1ZWaHlmeHV2TlFlbDFp
        eWtMZjlUdVZkVXZ6L09Nc05pOFFySXduNFdBCnR0N1NRS0FKWXNZVUlVR0l2Njl6
        ZFVPV1lCekRoZ3grVmZvWG02MDRXb00KLS0tIFQvWmVHM29rZXd3VFYyWEMySDQ3
        Q0JiQVdmbGk4UjlrL0VZa2FCZ2oxMHcKQXMbu4h6gbdDxsI11Z45bqtT6b6pnutX
        wUrN2DW+KZmNrs1qXt7T7mzSTdPCw20ZSoIe2hr06Ayj7C9xwA/iYw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T06:53:15Z"
  mac: ENC[AES256_GCM,data:rQ6X48hutZO9F/HCIc4sdKG9FOTTiSz906+doDlI5+kYYJ2nfLZM8YRT4s/t5u+euU4rI61IOTc8+UO/chqovc/qf1qnwe/7c4+sU3nWp5I5x0Y39pzxLUhscsq9k0U4laYgD9YYzy0FtTdJ8pzElpyKopz/wKU3oQAKLi12HDI=,iv:QukZhXru5tvFX9KM3bLWgIH5TJhWZ8cBc8IXJW46gHI=,tag:KeeHXl+P5l+qMIaGp1SzGQ==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
