select
    read_on,
    count(distinct meter_name) as meters,
    cast(sum(litres) as bigint) as litres
from {{ ref('stg_readings') }}
group by read_on
