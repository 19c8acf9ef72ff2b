name: shop
version: "1.0.0"
profile: shop

flags:
  send_anonymous_usage_stats: false

clean-targets: [target]

vars:
  # Orders in any other status earn nothing.
  earning_statuses: [placed, shipped, delivered]

models:
  shop:
    staging:
      +materialized: view
      +schema: staging
    intermediate:
      +materialized: ephemeral
    marts:
      +materialized: table
      +access: public
      +contract: {enforced: true}
      finance:
        +group: finance
      marketing:
        +group: marketing

seeds:
  shop:
    +schema: reference

snapshots:
  shop:
    +schema: history
