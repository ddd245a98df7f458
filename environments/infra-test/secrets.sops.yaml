alertmanager:
  smtpPassword: ENC[AES256_GCM,data:IiqJuVKyjNS5po57Vck5Xmg/Khk9oo9l,iv:+0xdUof3t6eg400k6Bn67gZlwuS2rH9l3urbCZ1c+jU=,tag:BZcxeO5gp0oINDLvlVXnMQ==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:TTc78cG6XTNFM5SdLBhT4JyAZ23ezvDU,iv:KpamxCwkcTV/uMfrmjrpHgRZf6NCBZ1sAjpRmzElWdU=,tag:HxZmmH/RONDupo+5wQF3Lg==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:Op5U9qxDSucupw9/UAifoiIgLRldXvrMmdmbptwGDqjiBqFsvZZkiSE+092rq2MPxoXLhOyqTqE4ebes,iv:TaOHx3bAUZWERyOsgx3KksQ/8A5m9XlPIYnxT5Bw/mo=,tag:OXwml/ZxX5WMmXVfF4ymWg==,type:str]
  gitToken: ENC[AES256_GCM,data:OJih+ALo12imE+MTHx+my5Y4UQtNmp9z,iv:gA/86joPu1H3eiaGQonk0vrcUpo5npTamZp/8ASZwF0=,tag:9fBi8xtpvNkpGiRUoo2k1Q==,type:str]
  edgeToken: ENC[AES256_GCM,data:ALOebNSk2D25cnI1CSjTLvE5OgKOCDvib0V8+6V9vBE=,iv:0djh9mo47eB+y/aVj53chNEQR/QPaEmXK+FPmiLfySk=,tag:/xWAaiohzr0/X8+duOyAnA==,type:str]
grafana:
  adminPassword: ENC[AES256_GCM,data:Mf7FFy0u3LDHk0frhUuOGrdNtF4P2vYL,iv:uZpYgns03P1MiHpvYD73YtjJmlKh/12YwLncy6SnVno=,tag:/beSvE+IDMpKEapgt5rF/g==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA0ejVmaEh1UUpUUFNrR2Jk
        YnVqcHp0bmFGa0ZRRno0UjdlR1J5ajVacFRVCnUzcDBsa2dsL3hZZHBwNFdPdkk5
        YzlCaEx5RnNyTnF4WjZVL0pnWklaR2sKLS0tIGxwMXlKNXNULzBTYW9tTHJhVk9l
        dTN4bXNOMVZlUmJtMUE3WjVkT3NBTXcK366tZx12iWMfnQdc7g+NHFIpQHelyOJD
        UH1FKPxNOWjaP71y/ddzWJIHF5L7NHs3wEQF4JMFAJlJKqKV5vWxSA==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T08:37:05Z"
  mac: ENC[AES256_GCM,data:3v6+4DKmfJmDBmov2Rw9Ek0qlE15U+vWCVxto4TztVYvL2bk5MYCjRZKD9E9sajAyCd/EV56h/KRGwyZ6vQfShej1RdffVD/iV6P7s7/EWEIhaiOvmALuZecj0zs47nr+Xwv3nUiGQMoMiwdws7RZD2Onlxt5weVQmvas3W2pnY=,iv:7JfONAPdLWF0Og1jhDR6DeMVIzu4YSahkmr6+UZ0Lqc=,tag:UyEtTJPyIrzae16qJNBVDw==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
