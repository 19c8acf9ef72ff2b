sources:
  - name: store
    description: The online store's nightly export, one CSV file for each table.
    loader: nightly export
    config:
      meta:
        external_location: "data/{name}.csv"
      # An export is as fresh as its file.
      loaded_at_query: select last_modified from read_blob({{ this }})
      freshness:
        warn_after: {count: 7, period: day}
    tables:
      - name: customers
        description: One row for each business with an account.
        columns:
          - {name: id, data_type: bigint, description: "{{ doc('customer_id') }}"}
          - {name: company, data_type: varchar, description: The trading name.}
          - {name: email, data_type: varchar, description: The contact address as it was typed.}
          - {name: country, data_type: varchar, description: The two-letter country code.}
          - {name: signed_up_on, data_type: date, description: When the account was opened.}

      - name: products
        description: The catalogue as it stands today. The store overwrites a row when it changes.
        columns:
          - {name: id, data_type: bigint, description: "{{ doc('product_id') }}"}
          - {name: name, data_type: varchar, description: The name in the catalogue.}
          - {name: category, data_type: varchar, description: The catalogue's section.}
          - {name: price_cents, data_type: bigint, description: The list price in cents.}
          - {name: updated_at, data_type: timestamp, description: When the row last changed.}

      - name: orders
        description: One row for each order, in its latest status.
        columns:
          - {name: id, data_type: bigint, description: "{{ doc('order_id') }}"}
          - {name: customer_id, data_type: bigint, description: "{{ doc('customer_id') }}"}
          - {name: status, data_type: varchar, description: "{{ doc('order_status') }}"}
          - {name: ordered_at, data_type: timestamp, description: When the order was placed.}
          - {name: updated_at, data_type: timestamp, description: When the row last changed.}

      - name: order_items
        description: One row for each product in an order.
        columns:
          - {name: id, data_type: bigint, description: Identifies an order's line.}
          - {name: order_id, data_type: bigint, description: "{{ doc('order_id') }}"}
          - {name: product_id, data_type: bigint, description: "{{ doc('product_id') }}"}
          - {name: quantity, data_type: bigint, description: The number of units.}
          - {name: unit_price_cents, data_type: bigint, description: Cents charged for one unit.}
