select
    id as reading_id,
    lower(meter) as meter_name,
    read_on,
    litres
from {{ ref('raw_readings') }}
where litres is not null
