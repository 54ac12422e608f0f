-- One query a line, over the models @t(a, b, d), @u(a, c) and @n(s struct<x, y>, l array<struct<sku, price>>, j json).
select a, A, `a`, T.b, ▸z from @t t
select a + 1 as k, ▸k + 1 from @t
select a + 1 as k from @t where ▸k > 1
select a + 1 as k, count(*) as m from @t group by k having m > 1 order by k
select a, row_number() over (partition by b order by d) as k from @t qualify k = 1
select a from @t qualify row_number() over (partition by ▸z order by d) = 1
select s.x, n.s.y, l[offset(0)].sku, l[safe_ordinal(1)], j.a.b, j['a'], json_value(j, '$.a') from @n n
select ▸r.x from @n
select n.▸r.x from @n n
select n.s.▸z from @n n
select s.▸z from @n
select x, y from (select s.* from @n)
select x from (select n.s.* except (y) from @n n)
select x from (select s.x from @n)
select item.sku, price, item, at_index from @n, unnest(l) as item with offset as at_index
select item, offset from @n n left join unnest(n.l) item with offset
select item.sku from @n n, n.l as item
select sku from @n n cross join n.l
select item from @n, unnest(▸m) as item
select n.▸z, item from @n n, unnest(l) as item
select k from unnest([1, 2]) k where k in unnest([1])
select k, m from unnest([struct(1 as k, 2 as m)])
select day from unnest(generate_date_array('2024-01-01', current_date, interval 1 day)) day
select (select max(price) from unnest(l) where sku = s.x), array(select as struct i.sku, 1 as k from unnest(l) i) from @n
select exists(select 1 from n.l where sku = 'a') from @n n
select x from (select as value s from @n)
select struct(a as k, b), struct<k int64>(a), array<int64>[a], safe_cast(a as numeric), safe.log(a) from @t
select struct(▸z as k) from @t
select k.a, to_json_string(t) from @t t, (select u as k from @u u)
select date_diff(d, d, day), date_trunc(d, week(monday)), date_trunc(d, isoweek), last_day(d, month) from @t
select timestamp_add(d, interval a hour), extract(dayofweek from d), extract(date from d at time zone 'UTC') from @t
select normalize(a, nfkc), net.host(a), keys.new_keyset('x'), hll_count.merge(a), my_dataset.my_function(a) from @t
select array_agg(a ignore nulls order by b limit 1)[offset(0)], any_value(a having max b) from @t
select b, ▸a from (select * except (a) replace (b + 1 as b) from @t)
select _partitiontime, _table_suffix, @parameter, @@project_id, r'\d', b"x", """a""" from @t
select a from @t for system_time as of current_timestamp()
select k from @t pivot (sum(b) for a in (1 as k))
select a, b, from @t
select a from @t union distinct select c from @u
select a, c from (select a from @t full union all by name select c from @u)
select predicted from ml.predict(model my_dataset.m, (select a from @t))
from @t |> where a > 1 |> extend a + 1 as k |> aggregate sum(k) as total group by b
select ▸a from @t t join @u u on t.a = u.a
select a from @t where ▸order by 1
