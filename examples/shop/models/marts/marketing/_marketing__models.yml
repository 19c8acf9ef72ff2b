models:
  - name: dim_customers
    description: One row for each customer, with what they have ordered so far.
    latest_version: 2
    columns:
      - name: customer_id
        description: "{{ doc('customer_id') }}"
        data_type: bigint
        constraints: [{type: not_null}, {type: primary_key}]
        data_tests: [unique, not_null]
      - name: customer_name
        description: The trading name.
        data_type: varchar
        constraints: [{type: not_null}]
        data_tests: [not_null]
      - name: email
        description: The contact address, in lower case.
        data_type: varchar
      - name: country_name
        description: The short name in English.
        data_type: varchar
      - name: region
        description: The sales region.
        data_type: varchar
      - name: orders
        description: The number of orders, in any status.
        data_type: bigint
      - name: last_ordered_on
        description: The day of the latest order. Empty if there is none.
        data_type: date
      - name: lifetime_revenue
        description: "{{ doc('revenue') }}"
        data_type: decimal(18, 2)
    versions:
      - v: 2
      - v: 1
        deprecation_date: 2035-12-31
        columns:
          - include: all
            exclude: [region, lifetime_revenue]
          - name: lifetime_revenue_cents
            description: Cents earned. The second version gives euros.
            data_type: bigint

  - name: dim_products
    description: One row for each product on sale, with the lowest price that it has had.
    columns:
      - name: product_id
        description: "{{ doc('product_id') }}"
        data_type: bigint
        constraints: [{type: not_null}, {type: primary_key}]
        data_tests: [unique, not_null]
      - name: product_name
        description: The name in the catalogue.
        data_type: varchar
      - name: category
        description: The catalogue's section.
        data_type: varchar
      - name: price
        description: The list price in euros.
        data_type: decimal(18, 2)
      - name: lowest_price
        description: The lowest list price on record, in euros.
        data_type: decimal(18, 2)

unit_tests:
  - name: customers_without_orders_are_kept
    description: A customer who has not ordered yet has a row, with zeros.
    model: dim_customers
    versions: {include: [2]}
    given:
      - input: ref('stg_store__customers')
        format: csv
        rows: |
          customer_id,country_code
          1,DE
          2,DE
      - input: ref('countries')
        rows:
          - {country_code: DE, region: Europe}
      - input: ref('fct_orders')
        rows:
          - {customer_id: 1, revenue: 10.50}
          - {customer_id: 1, revenue: 4.25}
    expect:
      rows:
        - {customer_id: 1, region: Europe, orders: 2, lifetime_revenue: 14.75}
        - {customer_id: 2, region: Europe, orders: 0, lifetime_revenue: 0}
