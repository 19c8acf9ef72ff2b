select
    order_id,
    sum(quantity) as units,
    sum(quantity * unit_price) as order_total
from {{ ref('stg_store__order_items') }}
group by order_id
