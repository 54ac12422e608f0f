version: 2

groups:
  - name: finance
    owner: {name: Finance team, email: finance@example.com}

models:
  - name: customers
    a_key_that_dbt_does_not_know: true
    columns:
      - &key
        name: id
        data_tests: [unique, not_null]
      - name: name
        quote: true
        tests:
          - not_null:
              severity: warn
              where: "id < 3"

  - name: orders
    description: "Orders in {{ var('region') }}."
    config:
      persist_docs: {relation: true, columns: true}
    data_tests:
      - toolkit.row_count:
          arguments: {at_least: "{{ var('minimum', 1) }}"}
      - unique:
          name: orders_are_unique_by_customer_and_time
          arguments:
            column_name: "customer_id || '-' || updated_at"
    columns:
      - <<: *key
        description: The order's key.
      - name: status
        description: '{{ doc("order_status") }}'
        data_tests:
          - accepted_values:
              arguments:
                values: [placed, shipped, returned, "lost in the post", "refused at the door"]
              config: {tags: [slow], store_failures: true}
          - accepted_values:
              values: "{{ var('statuses') }}"
          - test_name: not_null
            config: {error_if: ">10", warn_if: ">5", limit: 100}
      - name: customer_id
        config:
          tags: [keys]
        data_tests:
          - relationships:
              arguments: {to: "ref('customers')", field: id}
          - relationships:
              to: source('raw', 'customers')
              field: id
              config: {enabled: "{{ target.name == 'prod' }}"}
      - name: amount
        data_tests:
          - positive
          - between:
              arguments:
                bounds: {low: 0, high: 1000.5}
                strict: true

  - name: revenue
    config: {group: finance, access: private}
    columns:
      - name: customer_id
        data_tests: [unique]

  - name: directory
    latest_version: 2
    config:
      access: public
      contract: {enforced: true}
    constraints:
      - {type: primary_key, columns: [id]}
    columns:
      - name: id
        data_type: integer
        constraints: [{type: not_null}]
        data_tests: [unique]
      - {name: name, data_type: text}
      - {name: joined, data_type: date}
    versions:
      - v: 1
        deprecation_date: 2999-01-01
        columns:
          - {include: all, exclude: [joined]}
      - v: 2
        config: {alias: directory}
      - v: 3
        defined_in: directory_next
        columns:
          - {include: [id, joined]}

unit_tests:
  - name: revenue_splits_by_status
    model: revenue
    config: {tags: [logic]}
    given:
      - input: ref('orders')
        rows:
          - {customer_id: 1, status: placed, amount: 2}
          - {customer_id: 1, status: shipped, amount: 3}
    expect:
      format: csv
      fixture: revenue_expected
  - name: directory_keeps_ids
    model: directory
    versions: {include: [1, 2]}
    given:
      - input: ref('customers')
        format: csv
        rows: |
          id,name
          5,Edsger
    expect:
      rows: [{id: 5}]

exposures:
  - name: weekly_report
    type: dashboard
    maturity: high
    owner: {email: finance@example.com}
    config: {tags: [reports]}
    depends_on: ["ref('orders')", "source('raw', 'customers')", "metric('order_total')"]
