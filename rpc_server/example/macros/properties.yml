macros:
  - name: cents_to_euros
    description: An amount in whole cents, as an exact decimal number of euros.
    arguments:
      - name: column
        type: string
        description: The column or expression that holds the cents.
