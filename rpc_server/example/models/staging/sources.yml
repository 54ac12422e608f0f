sources:
  - name: webshop
    description: The web shop's own tables. The seeds stand in for the tool that would load them.
    schema: "{{ target.schema }}"
    tables:
      - name: customers
        identifier: raw_customers
        description: One row for each account.
      - name: products
        identifier: raw_products
        description: The catalogue, with prices in cents.
      - name: orders
        identifier: raw_orders
        description: One row for each checkout.
      - name: order_items
        identifier: raw_order_items
        description: One row for each product in an order.
