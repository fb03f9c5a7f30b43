-- The feed replayed order 3, so it arrives twice.
select
    id as order_id,
    customer_id,
    amount
from {{ ref('raw_orders') }}
