analyses:
  - name: order_volume
    description: How many orders there are.
