-- One query a line, over the models @t(a, b, d), @u(a, c) and @n(v variant, l array, "Mixed").
select a, A, "A", t.b, "Mixed" from @t t, @n
select ▸"a" from @t
select ▸mixed from @n
select x."lower", ▸lower from (select a as "lower" from @t) x
with Orders as (select a from @t) select ORDERS.a, ▸b from orders
select a + 1 as k, k + 1 as m from @t where m > 1
select a, row_number() over (partition by b order by d) as k from @t qualify k = 1
select a from @t qualify row_number() over (partition by ▸z order by d) = 1
select v:customer.name::string, v:"Key"[0].id, v['a']['b'], n.v:items[0]:sku::text from @n n
select ▸w:customer.name from @n
select n.▸w:customer.name::string from @n n
select get_path(v, 'a.b'), l[0], object_construct('k', v), {'k': v}, [v, 1], object_construct(*) from @n
select f.value:id::int, f.index, f.key, f.path, f.seq, f.this, value from @n, lateral flatten(input => v:items) f
select f.value from @n, lateral flatten(input => ▸w:items, outer => true, mode => 'array') f
select f.▸valu from @n, lateral flatten(input => l) f
select ▸z from @n, lateral flatten(l)
select g.value, f.value from @n, lateral flatten(input => l) f, lateral flatten(input => f.value:tags) g
select f.value from @n n, table(flatten(n.l)) f
select value from table(flatten(input => parse_json('[1]')))
select s.value, s.index from @t, lateral split_to_table(a, ',') s
select seq4(), uniform(1, 9, random()) from table(generator(rowcount => 10))
select dateadd(day, 1, d), datediff(mm, d, d), date_trunc(month, d), date_part(epoch_second, d), last_day(d, week) from @t
select timestampadd(hh, 1, d), timeadd(min, 1, d), extract(dayofweekiso from d), time_slice(d, 1, 'day') from @t
select k, ▸a from (select * exclude a rename (b as k) from @t)
select * exclude (▸z) from @t
select * replace (a + 1 as a) from @t
select a from (select * ilike '%a%' from @t)
select $1, t.$2, metadata$action, column1 from @t t, (values (1))
select k from values (1, 2) v (k, j)
select iff(a > 1, b, ▸z), listagg(a, ',') within group (order by b) from @t group by all
select transform(l, x -> x + 1), filter(l, x int -> x > 1), reduce(l, 0, (p, q) -> p + q) from @n
select a from @t where a ilike any ('a%', 'b%') and b like all ('c') and a rlike 'x'
select top 5 a from @t sample (10 rows)
select a from @t at(offset => -60)
select level, connect_by_root a from @t start with b is null connect by prior a = b
select "1" from @t pivot (sum(b) for a in (any order by a))
select k, val from @t unpivot (val for k in (a, b))
select m from @t match_recognize (partition by a order by d measures count(*) as m pattern (x y+) define y as b > 1)
select t.b from @t t asof join @u u match_condition (t.b >= u.c) on t.a = u.a
select a, b, from @t
select ▸a from @t t join @u u on t.a = u.a
select $$it's$$, identifier('a'), :name, current_account(), sysdate() from @t
select a from @t minus select c from @u
select * ▸form orders
