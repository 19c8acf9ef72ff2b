models:
  - name: stg_store__customers
    description: One row for each customer.
    columns:
      - name: customer_id
        description: "{{ doc('customer_id') }}"
        data_tests: [unique, not_null]
      - name: customer_name
        description: The trading name.
      - name: email
        description: The contact address, in lower case.
      - name: country_code
        description: The two-letter ISO 3166 code.
        data_tests:
          - relationships:
              arguments: {to: "ref('countries')", field: country_code}
      - name: signed_up_on
        description: When the account was opened.

  - name: stg_store__products
    description: One row for each product, as it stands today.
    columns:
      - name: product_id
        description: "{{ doc('product_id') }}"
        data_tests: [unique, not_null]
      - name: product_name
        description: The name in the catalogue.
      - name: category
        description: The catalogue's section.
        data_tests:
          - accepted_values:
              arguments: {values: [coffee, tea, equipment]}
              config: {severity: warn}
      - name: price
        description: The list price in euros.
      - name: updated_at
        description: When the row last changed.

  - name: stg_store__orders
    description: One row for each order, in its latest status.
    columns:
      - name: order_id
        description: "{{ doc('order_id') }}"
        data_tests: [unique, not_null]
      - name: customer_id
        description: "{{ doc('customer_id') }}"
        data_tests:
          - relationships:
              arguments: {to: "ref('stg_store__customers')", field: customer_id}
      - name: status
        description: "{{ doc('order_status') }}"
        data_tests:
          - accepted_values:
              arguments: {values: [placed, shipped, delivered, cancelled, returned]}
      - name: ordered_on
        description: The day on which the order was placed.
      - name: updated_at
        description: When the row last changed.

  - name: stg_store__order_items
    description: One row for each product in an order.
    columns:
      - name: order_item_id
        description: Identifies an order's line.
        data_tests: [unique, not_null]
      - name: order_id
        description: "{{ doc('order_id') }}"
        data_tests:
          - relationships:
              arguments: {to: "ref('stg_store__orders')", field: order_id}
      - name: product_id
        description: "{{ doc('product_id') }}"
      - name: quantity
        description: The number of units.
        data_tests:
          - at_least:
              arguments: {minimum: 1}
      - name: unit_price
        description: Euros charged for one unit.
