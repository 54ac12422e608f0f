-- As shared.sql, and n("Mixed", l int[], j jsonb).
select "Mixed", n."Mixed" from n
select ▸mixed from n
select ▸"A" from t
select "A", a from (select 1 as "A") x, t
select a + 1 as k from t where ▸k > 1
select a + 1 as k, ▸k + 1 from t
select ctid, xmin, t.tableoid, current_role, current_schema from t
select (t).a, (t.*)::text, row_to_json(t), t.to_json, public.t.a from t
select count, sum from (select count(*), sum(a) from t) x
select a, count(*) from t group by a order by count
select a, ▸z from (select a::text from t) x
select a, b from (select (t).* from t) x
select g, g.g from generate_series(1, 2) g
select v, i from n, unnest(l) with ordinality w (v, i)
select key, e.value from n, jsonb_each(j) e
select k from n, jsonb_to_record(j) as r (k int)
select column1 from (values (1)) v
select make_interval(days => a), make_interval(days := a), a::text collate "C", a::text collate pg_catalog."C" from t
select 1 from t, u join n on a = 1
select distinct on (a) a from only t order by a using <
select a from t for key share of t
select 'a' is normalized, 'a' is not nfc normalized from t
select a operator(pg_catalog.+) b, @ a, |/ a, a between symmetric 2 and 1 from t
select xmlexists('//a' passing by ref '<a/>'), xmlpi(name php, 'x'), xmlforest(a as k), xmlparse(content 'x') from t
select k from xmltable('/r' passing '<r/>' columns k int path '@k')
select overlay('a' placing 'b' from a for b), substring('a' similar 'b' escape '#'), collation for ('a') from t
select a as from, b as where, t.a as select from t
select from t
select a from t group by distinct a order by a fetch first 1 row with ties
select U&'\0061', E'it\'s', $x$ ( ' $x$ from t
with recursive r (k) as (select 1 union all select k from r) cycle k set looped using path select looped, path from r
with x as (delete from t returning a as k) select k from x
select j ? 'a', j #>> '{a}', j @? '$.a', l[1:], l[:1] from n
table t
select a, ▸from t
select * ▸form t
select a ▸+
select a from t union select ▸a, c from u
select a::▸intt from t
select a from t where d ▸= 1
select a from t where a = ▸'x'
