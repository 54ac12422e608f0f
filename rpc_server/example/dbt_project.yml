name: shop
version: "1.0.0"
profile: shop

vars:
  payment_methods: [card, wallet, bank_transfer, gift_card]

models:
  shop:
    staging:
      +materialized: view
    intermediate:
      +materialized: ephemeral
    marts:
      +materialized: table
