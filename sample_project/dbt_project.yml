name: shop
profile: shop

models:
  shop:
    staging:
      +materialized: view
    marts:
      +materialized: table
      +contract: {enforced: true}

seeds:
  shop:
    raw_customers:
      +column_types: {id: bigint}
    raw_orders:
      +column_types: {id: bigint, customer_id: bigint, amount: "decimal(10,2)"}
