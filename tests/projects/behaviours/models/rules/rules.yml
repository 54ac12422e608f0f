models:
  - name: layered
    config:
      materialized: incremental
      tags: from_yaml
      pre_hook: "select 2"
      docs: {show: false}
      meta:
        owner: yaml
        list: "{{ var('statuses') }}"
        constant: "{{ 2 * 3 }}"
        native: "{{ '[1, 2]' | as_native }}"
        text: "{{ target.threads | as_text }}"
  - name: retired
    columns:
      - name: id
        data_tests: [unique]
  - name: hidden_dependency
    columns:
      - name: id
        data_tests:
          - relationships:
              arguments: {to: "ref('retired')", field: id}
          - not_null
  - name: step_one
    columns:
      - name: id
        data_tests: [unique]
