version: 2

models:
  - name: customers
    description: One row per customer.
    columns:
      - name: customer_id
        data_type: bigint
        constraints:
          - type: not_null
          - type: primary_key
            expression: RELY
        data_tests: [unique]
      - name: name
        data_type: string

  - name: orders
    description: One row per order, or so its key says.
    constraints:
      - type: primary_key
        columns: [order_id]
        expression: RELY
    columns:
      - name: order_id
        data_type: bigint
        constraints:
          - type: not_null
        data_tests: [unique]
      - name: customer_id
        data_type: bigint
      - name: amount
        data_type: decimal(10,2)

  - name: orders_norely
    description: The same rows as orders, under a key that is not trusted.
    constraints:
      - type: primary_key
        columns: [order_id]
        expression: NORELY
    columns:
      - name: order_id
        data_type: bigint
        constraints:
          - type: not_null
        data_tests: [unique]
      - name: customer_id
        data_type: bigint
      - name: amount
        data_type: decimal(10,2)
