select
    countries.region,
    count(*) as customers,
    sum(customers.lifetime_value) as revenue
from {{ ref('customers') }} as customers
join {{ source('reference', 'countries') }} as countries on customers.country = countries.code
group by countries.region
