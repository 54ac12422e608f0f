select 'root' as origin
