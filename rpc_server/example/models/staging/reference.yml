# databases/reference.yml is all that `source('reference', ...)` needs. This adds a description and tests.
sources:
  - name: reference
    tables:
      - name: countries
        description: The countries that the shop delivers to, read from reference/countries.csv.
        columns:
          - name: code
            data_tests: [unique, not_null]
