data_tests:
  - name: orders_have_customers
    description: Every order belongs to somebody.
    config: {severity: warn}
