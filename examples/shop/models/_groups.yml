groups:
  - name: finance
    owner: {name: Finance team, email: finance@example.com}
  - name: marketing
    owner: {name: Marketing team, email: marketing@example.com}
