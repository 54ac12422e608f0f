snapshots:
  - name: customer_history
    relation: ref('customers')
    config:
      unique_key: id
      strategy: check
      check_cols: all
      hard_deletes: new_record
      snapshot_meta_column_names: {dbt_valid_to: valid_until}
  - name: order_history
    columns:
      - name: id
        data_tests: [not_null]
