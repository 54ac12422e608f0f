name: behaviours
version: "1.0.0"
profile: behaviours
require-dbt-version: [">=1.10.0", "<2.0.0"]

flags:
  send_anonymous_usage_stats: false
  allow_jinja_file_extensions: true

quoting:
  identifier: false

dispatch:
  - macro_namespace: toolkit
    search_order: [not_installed, behaviours, toolkit]

on-run-start: "select '{{ target.name }}' as started"
on-run-end:
  - "{% if execute and false %}select 1{% endif %}"
  - "select {{ var('statuses') | length }} as ended"

models:
  +meta:
    owner: data
    threads: "{{ target.threads }}"
    constant: "{{ 1 + 1 }}"
    adjacent: "n{{ target.threads }}"
    number: "{{ '7' | as_number }}"
    truth: "{{ (target.name != 'prod') | as_bool }}"
    switch: yes
    day: 2024-02-29
  behaviours:
    +tags: everything
    shop:
      +materialized: "{{ var('shop_kind') }}"
      +schema: shop
    rules:
      layered:
        materialized: table
        +tags: [from_project]
        +pre-hook: "select '{{ this.identifier }} from the project'"
        +docs: {node_color: red}
    python:
      +enabled: "{{ target.type == 'duckdb' }}"
  toolkit:
    kit_layered:
      +materialized: table
      +tags: [from_root]

seeds:
  behaviours:
    +schema: raw
    raw_orders:
      +column_types: {amount: "numeric(10, 2)"}

snapshots:
  +schema: history

data_tests:
  behaviours:
    rules:
      +severity: warn
