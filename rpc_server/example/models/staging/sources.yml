sources:
  - name: webshop
    description: The web shop's own tables. The seeds stand in for the tool that would load them.
    schema: "{{ target.schema }}_raw"
    tables:
      - name: customers
        description: One row for each account.
      - name: products
        description: The catalogue, with prices in cents.
      - name: orders
        description: One row for each checkout.
      - name: order_items
        description: One row for each product in an order.
