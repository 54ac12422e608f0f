sources:
  - name: raw
    project: other-project
    dataset: events
    quoting: {dataset: false}
    tables: [{name: clicks, identifier: "clicks_*"}]

models:
  - name: arranged
    description: All orders
  - name: contracted
    constraints: [{type: primary_key, columns: [id]}]
    columns:
      - {name: id, data_type: integer, constraints: [{type: not_null}]}
      - {name: buyer.name, data_type: string, constraints: [{type: not_null}]}
      - {name: buyer.amounts, data_type: array<float64>}
  - name: merged
    columns: [{name: id, data_tests: [unique]}]
