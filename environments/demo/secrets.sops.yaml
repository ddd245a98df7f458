alertmanager:
  smtpPassword: ENC[AES256_GCM,data:MgfWhdP00qlw/R/TJpNIxySdfH2bcG2e,iv:GNPVfz2wf661UM4jKUQh0IpfZrompb90dewHtntXfv0=,tag:YpTRAvCf3BBsGM5piR3UZw==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:laCKOlw9uOh25S1Pbf0qkxYtMxd1shem,iv:/tve+hsJepX8H2ss9zPOuacIk0lykUH0NPZGozfWKGM=,tag:+nQFnKH/0y57RvFQcL/CyQ==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:7EK0y+5tt6K0zhw7/aiITAPox+St+i02+psLqpeT7C+TXWBG3eS8JyITaiLYzXyDRxC/MTFgpKYPjtzS,iv:OazxdsTV3Jf7KJaRiXaVylB6ANUfBYa0apiD9e561lE=,tag:Od5P9fr2FNGdnAnBsIDkJA==,type:str]
  gitToken: ENC[AES256_GCM,data:2EPm5arFFTZ/WyT9DwBqKUG4KbED0XJy,iv:SFcBFhMx5877cFY8JmKdEcYr0osjYAnpMmA9JXNzZ7s=,tag:j9LZ9F5A6Miixszq2yxxOA==,type:str]
  edgeToken: ENC[AES256_GCM,data:qszX6uzPw7hnJ/giuRr4kAWobdyWMbG2e3vnbei40Y8=,iv:HFxUNynJVIatudva1av+bngiBPh4MPXrCq2YFPc/4cY=,tag:RZznckFvYegAie0ZgfVPyQ==,type:str]
grafana:
  adminPassword: ENC[AES256_GCM,data:7l0USuBxWiDsJwjwySrDuP7qnGDnsZxT,iv:QCG+Byji0B1Fwl90fHYbGNSm2HTxVi1Ge7BJ2p4+I0o=,tag:DFi6avatD30EL4f0t60HRQ==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA3QnVNdDFXelYyZjMzcnI1
        YXdobGJ3Zm9xLzBibXp5QXRzbWVkZVN2dFVFCisyTFpJOVJTYmZqZlo2YjNWYStP
        TnlOeXB2b21ia1JZcFlXV29EZlJ3aVkKLS0tIG1rNFMzMUliZ29mUi84ZG4ySmN3
        VDNibW02RjM3SytBSHF6bW0vbFV5T0UKEVk+gt5p2A0WLWnB8zcn5RkjsQyNLVLh
        qmFZDsr1MRDP2+KVswjAtml8vYpjvnjf1XLEF+j/pn7FlRjTy1T6jA==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
  lastmodified: "2026-12-25T08:37:05Z"
  mac: ENC[AES256_GCM,data:DCN1u5p9iyXwFb1XEVEnmndFlOTmuf7K+7HDb+7ynpf4mEZIBgIs19MULiVd5+0dgq9R3GcDHjSpFQ2wO+kMi05noDpT82o7rt4iOHss5Gr6amkcCFpB+y7mYDQhMGbMXTGusniwAWNL6kgJaJcvGMOo+GWm8isA/Tg1uqZENEU=,iv:0VtG1Nh4oSHdSmKu6/tODw2VfggHz7XnjdPVh+74wkA=,tag:G0rT/HvuRsWaYdgx5mxNDA==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
