-- One query a line, over t(a, b, d) and u(a, c). A mark stands before each mistake.
select a, b from t
select A, T.B from T
select ▸z from t
select t.▸c from t, u
select ▸a from t, u
select ▸a from t join u on t.a = u.a
select t.a from t join u on ▸a = c
select t.a as a from t, u where ▸a > 1
select t.a from t, u order by a
select t.a as k from t, u group by k order by k
select ▸x.a from t
select ▸t.a from t as x
select ▸x.* from t
select a, b, c from t join u using (a)
select a, b, c from t natural join u
select * from t join u using (▸b)
select a, c from (select * from t join u using (a)) j
select j.b, j.c from (t join u using (a)) j
select t.b, u.c from (t join u on t.a = u.a)
select x.b from t x join (u join t y on u.a = y.a and b = 1) on x.a = c
select (select max(c) from u where u.a = t.a and b > 1) from t
select a from t where exists (select 1 from u where a = b)
select a from t where a in (select ▸z from u)
select k from t, lateral (select b + 1 as k) l
select l.▸z from t, lateral (select b + 1 as k) l
with x as (select a as k from t) select k, ▸a from x
with x (k) as (select a, b from t) select k, b, ▸a from x
with t as (select a as k from t) select k from t
with x as (select * from t), y as (select x.*, 1 as k from x) select b, k, ▸c from y
with x as (select ▸z from t) select * from x
with recursive r as (select 1 as n union all select n + 1 from r where n < 3) select n from r
with recursive r (n) as (select 1 union all select ▸m from r) select n from r
select * from (with x as (select a from t) select a from x) y where ▸b = 1
select a, ▸c from (select a from t union all select c from u) x
select a from t union select ▸b from u
(select a from t) union (select c from u) order by a
select k, l from (values (1, 2)) v (k, l)
select k from (select a, b from t) x (k, l) where ▸b = 1
select sum(▸amout) as amout from t
select a, sum(b) as total from t group by a having sum(▸z) > 1 order by total
select a from t order by ▸z
select a, count(*) from t group by ▸z
select a, count(*) from t group by rollup (a) order by 2
select sum(a) over w, rank() over (partition by ▸z order by b) from t window w as (order by b)
select count(*) filter (where ▸z > 1) from t
select case when a = 1 then ▸z else b end from t
select extract(year from d), date_trunc('day', d), d + interval '1' day, cast(a as decimal(10, 2)) from t
select current_date, current_user, current_timestamp from t
select t from t
select 'é😀' as k, ▸z from t
select a,▸, b from t
select a from t where a = ▸= 1
select a from t where ▸order by a
select a b ▸c from t
select a from t ▸)
select a from t group by a ▸where a = 1
▸selec a from t
select ▸'open from t
select a from t; select ▸z from u;
select ▸lowr(a) from t
select ▸lower(a) from t
select ▸sum(a, b) from t
select ▸a, count(*) from t
select a from t where ▸sum(b) > 1
select a from t where ▸row_number() over () > 1
select ▸sum(d) from t
select a from ▸nope
with x as (select a from t) select a from ▸y
with x as (select a from ▸y), y as (select a from t) select a from x
select a from t order by ▸3
select extract(year from d), a is distinct from b, substring('abc' from a) from t
