domain: development.example.org
