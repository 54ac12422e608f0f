-- with a comment that says with
select * from {{ ref('step_two') }} join {{ ref('step_one') }} using (id)
