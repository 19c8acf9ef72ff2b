models:
  - name: stg_readings
    description: One row for each meter reading that has a value.
    columns:
      - name: reading_id
        description: Identifies the reading.
        data_tests: [unique, not_null]
