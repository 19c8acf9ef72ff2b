snapshots:
  - name: products_history
    description: Every version of every product, with the period in which it applied.
    relation: ref('stg_store__products')
    config:
      unique_key: product_id
      strategy: timestamp
      updated_at: updated_at
      hard_deletes: invalidate
    columns:
      - name: product_id
        description: "{{ doc('product_id') }}"
        data_tests: [not_null]
