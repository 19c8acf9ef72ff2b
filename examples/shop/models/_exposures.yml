exposures:
  - name: revenue_dashboard
    label: Revenue dashboard
    description: Revenue by day, with a list of each day's orders.
    type: dashboard
    maturity: high
    url: https://bi.example.com/dashboards/revenue
    owner: {name: Finance team, email: finance@example.com}
    depends_on:
      - ref('fct_daily_revenue')
      - ref('fct_orders')

  - name: newsletter
    label: Monthly newsletter
    description: Sends each customer the month's offers.
    type: application
    maturity: medium
    url: https://mail.example.com/campaigns/monthly
    owner: {name: Marketing team, email: marketing@example.com}
    depends_on:
      - ref('dim_customers', v=2)
      - ref('dim_products')

  - name: churn_study
    label: Churn study
    description: Looks for customers who have stopped ordering. Still reads the first version.
    type: notebook
    maturity: low
    url: https://notebooks.example.com/churn
    owner: {name: Data science team, email: data-science@example.com}
    depends_on:
      - ref('dim_customers', v=1)
