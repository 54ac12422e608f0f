snapshots:
  - name: by_time
    relation: ref('orders')
    config: {strategy: timestamp, unique_key: id, updated_at: changed_at}
  - name: by_time_invalidated
    relation: ref('growing_orders')
    config:
      strategy: timestamp
      unique_key: [shop, id]
      updated_at: changed_at
      hard_deletes: invalidate
      dbt_valid_to_current: cast('9999-12-31' as timestamp)
      snapshot_meta_column_names: {dbt_valid_from: since, dbt_valid_to: until_, dbt_scd_id: version_id}
  - name: by_check
    relation: ref('orders')
    config: {strategy: check, unique_key: "shop || '-' || id", check_cols: [status], invalidate_hard_deletes: true}
  - name: by_check_recorded
    relation: ref('growing_orders')
    config: {strategy: check, unique_key: id, check_cols: all, hard_deletes: new_record}
