domain: demo.example.org
