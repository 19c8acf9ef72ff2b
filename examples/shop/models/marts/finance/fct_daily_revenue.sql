select
    ordered_on,
    count(*) as orders,
    count(case when status = 'returned' then 1 end) as returned_orders,
    cast(sum(revenue) as decimal(18, 2)) as revenue
from {{ ref('fct_orders') }}
group by ordered_on
