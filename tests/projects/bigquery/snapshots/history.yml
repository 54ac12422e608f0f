snapshots:
  - name: history
    relation: ref('current_orders')
    config: {unique_key: id, strategy: timestamp, updated_at: updated_at}
