gitea:
  admin:
    password: ENC[AES256_GCM,data:jursYLRqDCbKkdYlEXudlLjsL7IVWakL,iv:tGEfl+4bmwGEb2F3HZo63gRWBfBf0EEe7xPRP5QYGtQ=,tag:7CRiiADZP51OgVMabge/Tw==,type:str]
  metrics:
    token: ENC[AES256_GCM,data:NeGCGY6Cn1U6nd39tqsHhMwRa5DU23Yd,iv:qbbUsHaOcI5Q/WNbDLEdXly3PakABjxbb630Zn93roA=,tag:bD6UIoCd51yCSBiOnTK79g==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBmdVFlRHJIc1JIYkZBMUQy
        YlhVOFNZUnljdXd1aGFWYjNyM2EyZFU4RjJrCjZRMUpub3I2clhOOXdCWUtHc2J4
        UVR3YlJZejhYSUlWV0tKLzRtNDRJZ0UKLS0tIC9SVDFLaW9pQ2Qrc0VjTmNiK2dQ
        WUpKMmljYnE4RE4vWHZaeGx2UWEvVXMKguly4jjzaHSnn8674S0LmWW2EPvS8BDl
        dkrqWbn3Rm48B1ppbYiNh6+wp6F7cseM6AbAWaaWuEixObEO8FrJ3A==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T06:53:15Z"
  mac: ENC[AES256_GCM,data:rPb5VFlJ5gpfffbitOhydCtDjR0+j8HjOTj8pcedwh/FTStzRdouyoG4jaxghtJnriBZqdzTL/QEm9+F06gS1MNFyiDiYvAYdo/Dmvjtnea88oPNIrjkTD0AtZ8dno1N8yRQR1PXdCA4mQA3mmoOvf+tXoT8pziGJFQ2o/fTLEw=,iv:FTrIGaBJ3XY9hcMbXASkVYui1daZfZ3uekJWBU6mA+I=,tag:iIbyzQvMwArWVuX0WbVoRw==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
