models:
  - name: results
    columns:
      - name: a
        data_tests:
          - unique
          - not_null:
              config: {where: b > 1, store_failures: true}
          - accepted_values:
              arguments: {values: [x, y]}
          - accepted_values:
              arguments: {values: [1, 2], quote: false}
          - relationships:
              arguments: {to: ref('relations'), field: b}
