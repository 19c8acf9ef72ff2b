-- The daily figures must add up to the orders that they summarise.
with by_day as (
    select sum(revenue) as revenue from {{ ref('fct_daily_revenue') }}
),

by_order as (
    select sum(revenue) as revenue from {{ ref('fct_orders') }}
)

select by_day.revenue as daily_total, by_order.revenue as order_total
from by_day
cross join by_order
where by_day.revenue is distinct from by_order.revenue
