with orders as (
    select
        customer_id,
        count(*) as orders,
        max(ordered_on) as last_ordered_on,
        sum(revenue) as revenue
    from {{ ref('fct_orders') }}
    group by customer_id
)

select
    customers.customer_id,
    customers.customer_name,
    customers.email,
    countries.country_name,
    countries.region,
    coalesce(orders.orders, 0) as orders,
    orders.last_ordered_on,
    cast(coalesce(orders.revenue, 0) as decimal(18, 2)) as lifetime_revenue
from {{ ref('stg_store__customers') }} as customers
left join {{ ref('countries') }} as countries on countries.country_code = customers.country_code
left join orders on orders.customer_id = customers.customer_id
