select
    id as customer_id,
    company as customer_name,
    lower(email) as email,
    country as country_code,
    signed_up_on
from {{ source('store', 'customers') }}
