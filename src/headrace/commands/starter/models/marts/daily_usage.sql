select
    read_on,
    count(distinct meter_name) as meters,
    sum(litres) as litres
from {{ ref('stg_readings') }}
group by read_on
