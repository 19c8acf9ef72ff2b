-- The first version's shape, kept until its last reader has moved.
select
    customer_id,
    customer_name,
    email,
    country_name,
    orders,
    last_ordered_on,
    cast(lifetime_revenue * 100 as bigint) as lifetime_revenue_cents
from {{ ref('dim_customers', v=2) }}
