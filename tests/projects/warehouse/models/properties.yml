models:
  - name: contracted
    description: It's checked.
    config:
      contract: {enforced: true}
    constraints:
      - {type: check, expression: total > 0, name: positive}
    columns:
      - {name: id, data_type: integer, description: The order's number., constraints: [{type: primary_key}]}
      - {name: shop, data_type: string, constraints: [{type: not_null}]}
      - {name: total, data_type: "numeric(10,2)"}
  - name: open_orders
    description: Not paid yet.
