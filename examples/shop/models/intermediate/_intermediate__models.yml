models:
  - name: int_order_totals
    description: Each order's lines, added up. Only the finance team's models may read it.
    config:
      group: finance
      access: private
    columns:
      - name: order_id
        description: "{{ doc('order_id') }}"
        data_tests: [unique, not_null]
      - name: units
        description: The number of units in the order.
      - name: order_total
        description: Euros charged for the order.
