macros:
  - name: cents_to_euros
    description: Converts whole cents to euros, without floating-point arithmetic.
    arguments:
      - name: cents
        type: string
        description: A SQL expression that gives whole cents.
