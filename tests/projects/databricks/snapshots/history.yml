snapshots:
  - name: history
    relation: ref('current_orders')
    config: {strategy: timestamp, unique_key: id, updated_at: updated_at}
