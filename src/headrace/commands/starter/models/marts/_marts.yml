models:
  - name: fct_daily_usage
    description: One row for each day, with the water used across all meters.
    config:
      contract: {enforced: true}
    columns:
      - name: read_on
        description: The day of the readings.
        data_type: date
        constraints: [{type: not_null}, {type: primary_key}]
        data_tests: [unique, not_null]
      - name: meters
        description: How many meters reported.
        data_type: bigint
      - name: litres
        description: The total volume, in litres.
        data_type: bigint
