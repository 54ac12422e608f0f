sources:
  - name: raw
    schema: "{{ target.schema }}_raw"
    tags: [landing]
    config:
      loaded_at_field: updated_at
      freshness:
        warn_after: {count: 12, period: hour}
    tables:
      - name: orders
        identifier: raw_orders
        columns:
          - name: id
            tests: [not_null]
      - name: customers
        identifier: raw_customers
        quoting: {identifier: false}
        config:
          freshness: null
      - name: refunds
        config:
          enabled: false
  - name: kit_feed
    overrides: toolkit
    schema: "{{ target.schema }}_raw"
    tables:
      - name: people
        identifier: raw_customers
