models:
  - name: daily_usage
    description: One row for each day, with the water used across all meters.
    columns:
      - name: read_on
        description: The day of the readings.
        data_tests: [unique, not_null]
      - name: meters
        description: How many meters reported.
      - name: litres
        description: The total volume, in litres.
