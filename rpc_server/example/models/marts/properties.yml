models:
  - name: orders
    description: One row for each order, with its total.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        description: Who placed the order.
        data_tests:
          - relationships:
              arguments:
                to: ref('customers')
                field: customer_id
      - name: status
        description: "{{ doc('order_status') }}"
        data_tests:
          - accepted_values:
              arguments:
                values: [placed, shipped, delivered, returned]
      - name: amount
        description: The order's total, in euros.

  - name: customers
    description: One row for each customer, whether or not they have ordered.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: lifetime_value
        description: Euros spent on orders that were kept.

  - name: product_sales
    description: Units and revenue for each product, before returns.
    columns:
      - name: product_id
        data_tests: [unique]

  - name: daily_revenue
    description: Revenue for each day, by payment method. A run adds only the new days.
    columns:
      - name: order_date
        data_tests: [unique, not_null]
