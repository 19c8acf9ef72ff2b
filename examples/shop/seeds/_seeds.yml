seeds:
  - name: countries
    description: The countries that the shop delivers to.
    columns:
      - name: country_code
        description: The two-letter ISO 3166 code.
        data_tests: [unique, not_null]
      - name: country_name
        description: The short name in English.
      - name: region
        description: The sales region.
