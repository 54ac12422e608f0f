{{ config(materialized='table', event_time='changed_at', indexes=[{'columns': ['id'], 'unique': true}]) }}
select id, cast(shop as text) as shop, cast(status as text) as status, cast(total as numeric(10, 2)) as total,
  cast(changed_at as timestamp) as changed_at
from (values
  (1, 1, 'north', 'open', 10.5, '2024-01-01 08:00'),
  (1, 2, 'north', 'open', 20, '2024-01-01 09:00'),
  (1, 3, 'south', null, 30, '2024-01-02 00:00'),
  (2, 1, 'north', 'open', 10.5, '2024-01-01 08:00'),
  (2, 3, 'south', 'paid', 35, '2024-01-03 10:00'),
  (2, 4, 'south', 'open', 40, '2024-01-03 11:00'),
  (3, 2, 'north', 'open', 20, '2024-01-01 09:00'),
  (3, 3, 'south', null, 35, '2024-01-04 10:00')
) as days (day, id, shop, status, total, changed_at)
where day = {{ var('day') }}
