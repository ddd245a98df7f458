# PUBLIC, AND FOR THE DEMO ONLY: this key's private half is in test/sandbox/demo-age-key.txt,
# so anyone can read what is encrypted to it. Replace it before you store a real secret;
# docs/reference-estate.md says how.
creation_rules:
  - path_regex: \.sops\.yaml$
    age: age1gg2dgr7a8v9armteyrlay6elyhvrlqqegfqzxzyqtjeup5txqc5sveljsm
stores:
  yaml:
    indent: 2
