{{ config(materialized='incremental', unique_key='order_id', on_schema_change='fail') }}

select
    orders.order_id,
    orders.customer_id,
    orders.status,
    orders.ordered_on,
    cast(coalesce(totals.units, 0) as integer) as units,
    cast(
        case
            when orders.status in ('{{ var("earning_statuses") | join("', '") }}')
                then coalesce(totals.order_total, 0)
            else 0
        end as decimal(18, 2)
    ) as revenue,
    orders.updated_at
from {{ ref('stg_store__orders') }} as orders
left join {{ ref('int_order_totals') }} as totals on totals.order_id = orders.order_id
{% if is_incremental() %}
where orders.updated_at >= (select coalesce(max(updated_at), timestamp '1970-01-01') from {{ this }})
{% endif %}
