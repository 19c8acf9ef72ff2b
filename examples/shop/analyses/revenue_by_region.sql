select region, sum(lifetime_revenue) as revenue
from {{ ref('dim_customers') }}
group by region
order by revenue desc
