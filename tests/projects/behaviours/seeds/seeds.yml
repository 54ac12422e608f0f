seeds:
  - name: raw_orders
    description: One row an order.
    config:
      column_types: {zip: text}
    columns:
      - name: id
        data_tests: [unique]
