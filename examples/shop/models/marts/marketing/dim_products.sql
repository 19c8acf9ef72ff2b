with prices as (
    select product_id, min(price) as lowest_price
    from {{ ref('products_history') }}
    group by product_id
)

select
    products.product_id,
    products.product_name,
    products.category,
    products.price,
    prices.lowest_price
from {{ ref('products_history') }} as products
inner join prices on prices.product_id = products.product_id
where products.dbt_valid_to is null
