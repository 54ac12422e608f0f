/* with */ WITH own as (select * from {{ ref('step_two') }})
select * from own
