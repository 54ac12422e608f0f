-- As shared.sql, and n(s struct(x, y), l int[], j json).
select "A", t."B" from t
select a + 1 as k, k + 1 as m from t where m > 1
select ▸k, 1 as k from t
select k: a + 1, k + 1 from x: t
select a, b, from t
from t select a, ▸z
from t
select s.x, n.s.y, main.n.s.x, s['x'], (s).x, l[1], l[1:2] from n
select x, y from (select s.* from n)
select x, y from (select unnest(s) from n)
select x, y from (select unnest(s) as k from n)
select x from (select s.x from n)
select k.x from (select s as k from n)
select list_transform(l, lambda v: v + s.x), list_filter(l, lambda v, i: v > i) from n
select list_transform([s], lambda v: v.x + 1), list_reduce(l, lambda p, q: p + q) from n
select list_transform(l, lambda v: list_transform(l, lambda w: v + w)) from n
select list_transform(l, lambda v: v + ▸z) from n
select [v + 1 for v in l if v > 1], [v + i for v, i in l] from n
select {'k': a}, struct_pack(k := a), map {'k': a}, union_value(k := a) from t
select j->'$.a', j->>'b', j.c from n
select a.abs(), t.b.abs().abs() from t
select k, ▸a from (select * exclude (a) replace (b + 1 as b) rename (d as k) from t)
select * exclude (▸z) from t
select * rename (a as k) from t order by k
select a from (select * exclude (u.a) from t, u)
select a, b from (select columns('a|b') from t)
select a, b from (select min(columns(*)) from t)
select k_a from (select columns('(a)') as "k_\1" from t)
select a from (select * like 'a%' from t)
select a, a_1 from (select * from t, u)
select "count_star()" from (select count(*) from t)
select a, ▸b from (select a, sum(b) from t group by a)
select rowid, t.rowid, #1 from t
select 1 as k, alias.k from t
select unnamed_subquery.k from (select 1 as k)
select a, b from t semi join u on t.a = c
select ▸c from t anti join u using (a)
select b, c from t positional join u
select b, c from t asof join u on t.a >= u.a
select k from t, (select b + 1 as k)
select range, generate_series from range(3), generate_series(1, 2)
select v, unnest from n, unnest(l) w (v), unnest(l)
select col0, col1 from (values (1, 2))
select c, b from (select b from t union all by name select c from u)
select a from t union select c from u order by c
select "1", d from t pivot (sum(b) for a in (1, 2))
select p."1" from t pivot (sum(b) for a in (1, 2)) p
select d from (pivot t on a using sum(b))
with p as (unpivot t on a, b into name k value v) select k, v from p
select k, v from t unpivot (v for k in (a, b))
select column_name from (describe t)
select column_name from (summarize t)
select a, row_number() over () as k from t qualify k = 1
select distinct on (k) a as k from t order by all
select a, count(*) from t group by all using sample 5
select a::text collate nocase, a::text collate nocase.noaccent, interval (a) day, current_schema, user from t
select a // 2, a ** 2, a ^ 2, 5!, l <-> l, 1_000 from t, n
with recursive r (k, v) using key (k) as (select 1, 1 union all select k, v + 1 from r where v < 3) select v from r
create temp table t as select 1 as k; select k from t
set variable v = 1
select * form ▸t
select a ▸+
select a from t ▸union select a, c from u
select a from (select 1 as a, date '2024-01-01' as d) where d = d and a = a
