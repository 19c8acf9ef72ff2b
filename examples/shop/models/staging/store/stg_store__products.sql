select
    id as product_id,
    name as product_name,
    category,
    {{ cents_to_euros('price_cents') }} as price,
    updated_at
from {{ source('store', 'products') }}
