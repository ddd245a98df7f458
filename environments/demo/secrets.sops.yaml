alertmanager:
  smtpPassword: ENC[AES256_GCM,data:MgfWhdP00qlw/R/TJpNIxySdfH2bcG2e,iv:GNPVfz2wf661UM4jKUQh0IpfZrompb90dewHtntXfv0=,tag:YpTRAvCf3BBsGM5piR3UZw==,type:str]
argocd:
  adminPassword: ENC[AES256_GCM,data:laCKOlw9uOh25S1Pbf0qkxYtMxd1shem,iv:/tve+hsJepX8H2ss9zPOuacIk0lykUH0NPZGozfWKGM=,tag:+nQFnKH/0y57RvFQcL/CyQ==,type:str]
  adminPasswordBcrypt: ENC[AES256_GCM,data:7EK0y+5tt6K0zhw7/aiITAPox+St+i02+psLqpeT7C+TXWBG3eS8JyITaiLYzXyDRxC/MTFgpKYPjtzS,iv:OazxdsTV3Jf7KJaRiXaVylB6ANUfBYa0apiD9e561lE=,tag:Od5P9fr2FNGdnAnBsIDkJA==,type:str]
  gitToken: ENC[AES256_GCM,data:2EPm5arFFTZ/WyT9DwBqKUG4KbED0XJy,iv:SFcBFhMx5877cFY8JmKdEcYr0osjYAnpMmA9JXNzZ7s=,tag:j9LZ9F5A6Miixszq2yxxOA==,type:str]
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
  lastmodified: "2026-12-25T06:53:13Z"
  mac: ENC[AES256_GCM,data:M5bu6os781WHg/nLiQQibgvZILhn5K0CQgXnQ+IBAEgTMvThBFjtdjauKmCVH6wt4fIj+j2+U6G+5TJ5u37hnzHOhyiwrAdImr/dncke4JVlR66GfaojFc5rkqXzJRcKUFxtuBlC2/n12+zVZXG32GpBtU5Vx4SicAhkdho75rc=,iv:7dgAOJnnRmi4EPy3gutn3D+7PWdU8yqgybZwtpKnQRE=,tag:hqgLTDhbNDP4e6TKNP7DCg==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
