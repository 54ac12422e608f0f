selectors:
  - name: everyday
    description: All but the slow nodes.
    default: true
    definition:
      union:
        - "fqn:*"
        - exclude: ["tag:slow"]
  - name: shop_inputs
    definition:
      method: fqn
      value: orders
      parents: true
      parents_depth: 1
      indirect_selection: cautious
  - name: tables_in_shop
    definition:
      intersection:
        - config.materialized: table
        - method: path
          value: models/shop
          children: true
        - exclude:
            - method: selector
              value: shop_inputs
  - name: views
    definition:
      method: config.materialized
      value: view
      exclude: ["package:toolkit", {tag: slow}]
