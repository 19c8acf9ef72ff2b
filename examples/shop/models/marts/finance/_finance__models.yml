models:
  - name: fct_orders
    description: One row for each order. A run loads only the orders that changed since the last.
    columns:
      - name: order_id
        description: "{{ doc('order_id') }}"
        data_type: bigint
        constraints: [{type: not_null}, {type: primary_key}]
        data_tests: [unique, not_null]
      - name: customer_id
        description: "{{ doc('customer_id') }}"
        data_type: bigint
        constraints: [{type: not_null}]
        data_tests: [not_null]
      - name: status
        description: "{{ doc('order_status') }}"
        data_type: varchar
      - name: ordered_on
        description: The day on which the order was placed.
        data_type: date
      - name: units
        description: The number of units in the order.
        data_type: integer
      - name: revenue
        description: "{{ doc('revenue') }}"
        data_type: decimal(18, 2)
        constraints:
          - {type: check, expression: revenue >= 0}
      - name: updated_at
        description: When the row last changed.
        data_type: timestamp

  - name: fct_daily_revenue
    description: One row for each day on which an order was placed.
    columns:
      - name: ordered_on
        description: The day on which the order was placed.
        data_type: date
        constraints: [{type: not_null}, {type: primary_key}]
        data_tests: [unique, not_null]
      - name: orders
        description: The number of orders, in any status.
        data_type: bigint
      - name: returned_orders
        description: The number of those orders that came back.
        data_type: bigint
      - name: revenue
        description: "{{ doc('revenue') }}"
        data_type: decimal(18, 2)

unit_tests:
  - name: returned_orders_earn_nothing
    description: A returned order keeps its units and loses its revenue.
    model: fct_orders
    overrides:
      macros: {is_incremental: false}
    given:
      - input: ref('stg_store__orders')
        rows:
          - {order_id: 1, status: delivered}
          - {order_id: 2, status: returned}
      - input: ref('int_order_totals')
        format: sql
        rows: |
          select 1 as order_id, 2 as units, 37.00 as order_total
          union all
          select 2, 1, 18.50
    expect:
      rows:
        - {order_id: 1, units: 2, revenue: 37.00}
        - {order_id: 2, units: 1, revenue: 0}
