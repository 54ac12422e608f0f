with recursive up (n) as (
    select min(id) from {{ ref('step_one') }} union all select n + 1 from up where n < 3
)
select * from up
